# Model-written and model-labelled. The lessons are invented for this benchmark; no study measured them.
lessons:
- stance: promising
  title: Shrinking the covariance estimate in Gaussian imputation
  setting: Filling missing values in small numeric tables with correlated columns.
  advice: With few rows per column the sample covariance is noisy, and conditional means amplify that noise. Shrinking it towards the diagonal stabilises them. Expect little once rows far outnumber columns.
  english:
  - Lower the error of chained equations when a third of the cells in a small table are absent.
  - Imputing missing values
  other_language:
  - 如何更准确地填补小型表格中的缺失值？
  reworded:
    title: Covariance shrinkage for Gaussian missing-value imputation
    setting: Imputation in small tables whose numeric columns are correlated.
    advice: The empirical covariance is unreliable with few rows, so shrink it towards its diagonal before computing conditional means. The benefit fades on large tables.
  distinct:
  - title: Low-rank completion in Gaussian imputation
    advice: Strongly correlated columns lie near a few factors, and a truncated factor model estimates them with fewer parameters. Expect little when columns are nearly independent.
  - title: Averaging several chains of imputations
    advice: Each chain of conditional regressions ends at a noisy fixed point. Averaging chains with different column orders lowers the variance, most of all with few rows.
- stance: failed
  title: Deep autoencoders for imputing small tables
  setting: Missing cells in tables of a few hundred rows.
  advice: A denoising autoencoder had too few rows to learn the dependence between columns, and overfitted the observed cells. It may be worth trying with tens of thousands of rows, or with pretraining.
  english:
  - Would a neural network reconstruct missing entries of a tiny data set better than linear regression?
  other_language:
  - Kann ein Autoencoder fehlende Werte in kleinen Tabellen ersetzen?
  reworded:
    title: Denoising autoencoder imputation on small tabular data
    setting: Small tables with missing entries.
    advice: With only hundreds of rows the autoencoder memorised observed values and did not learn how columns relate. Try it again only with far more data.
- stance: promising
  title: Normalising conformal scores by a local estimate of difficulty
  setting: Prediction intervals for regression with heteroscedastic noise.
  advice: Dividing residuals by a fitted spread makes intervals narrow where the data is easy, while marginal coverage is kept. The spread model must be fitted on data apart from the calibration set.
  english:
  - Make 90% prediction intervals shorter without losing coverage, when the noise varies with the input.
  other_language:
  - ¿Cómo obtener intervalos de predicción más estrechos con cobertura garantizada?
  reworded:
    title: Locally scaled nonconformity scores in conformal regression
    setting: Regression intervals where the noise level depends on the input.
    advice: Scale each residual by a predicted spread, so that easy points get shorter intervals at the same coverage. Fit the spread on separate data from calibration.
  distinct:
  - title: Conformalised quantile regression for intervals
    advice: Fitting the two quantiles directly lets intervals be asymmetric and narrow where noise is small, and calibration restores coverage.
  - title: Cross-conformal calibration of residual scores
    advice: Using every fold for calibration wastes no data, so the intervals are shorter on small samples, with slightly weaker coverage guarantees.
- stance: promising
  title: Warm restarts from the best tour in simulated annealing
  setting: Travelling salesman instances of a few hundred cities under a time limit.
  advice: Reheating from a perturbed copy of the best tour escapes deep local minima that one long cooling does not. It helps only when the budget allows several coolings.
  english:
  - Find shorter round trips through 200 towns within ten seconds of local search.
  other_language:
  - Comment trouver de meilleures tournées pour le problème du voyageur de commerce ?
  reworded:
    title: Reheating simulated annealing from the incumbent tour
    setting: Time-limited search on mid-sized travelling salesman problems.
    advice: Restart the cooling from a kicked version of the best tour so far to leave local optima. It needs enough time for several cycles.
  distinct:
  - title: Adaptive cooling schedules in simulated annealing
    advice: Cooling slowly only where the tour length varies most spends the budget on the critical temperatures.
  - title: Or-opt moves in simulated annealing
    advice: Moving short segments of the tour reaches minima that 2-opt reversals cannot, at the same cost for each move.
- stance: failed
  title: Synthetic minority oversampling before gradient boosting
  setting: Binary classification of tables with about 1% positives, scored by average precision.
  advice: Interpolated positives did not improve the ranking, since boosted trees already fit the rare class, and they distorted the probabilities. It might matter for weak learners with a fixed threshold.
  english:
  - Detect fraudulent card payments when the classes are extremely imbalanced.
  - Does SMOTE help XGBoost?
  other_language:
  - 不均衡データの分類でオーバーサンプリングは有効ですか？
  reworded:
    title: SMOTE oversampling with boosted trees
    setting: Highly imbalanced tabular classification, measured by area under the precision-recall curve.
    advice: Synthetic positives gave no better ranking and hurt calibration, as the boosted model handled the rare class already.
  distinct:
  - title: Random majority undersampling before gradient boosting
    advice: Dropping negatives lost information and did not improve the ranking, and it distorted the probabilities.
  - title: Focal loss in gradient boosting
    advice: Down-weighting easy negatives did not improve the ranking, since boosted trees already focus on hard examples.
- stance: promising
  title: Seasonal differencing before a global forecasting model
  setting: Many short monthly sales series with strong yearly patterns.
  advice: Removing each series' own seasonality and scale lets one model share trends across series. Series with less than two full cycles gain nothing.
  english:
  - Predict next year's demand for thousands of retail products from three years of history.
  other_language:
  - Как улучшить прогноз ежемесячных продаж с сезонностью?
  reworded:
    title: Deseasonalising each series for a pooled forecaster
    setting: Large collections of short, seasonal monthly sales series.
    advice: Take out every series' yearly pattern and level, so that a single model can learn from all of them. It needs at least two years per series.
- stance: promising
  title: Optimistic initial values in tabular Q-learning
  setting: Grid worlds with sparse rewards.
  advice: Starting all action values high drives systematic exploration, and reaches the goal sooner than random actions do. With function approximation the optimism washes out quickly.
  english:
  - An agent rarely finds the single reward in a maze. How can it explore more efficiently?
  other_language:
  - 희소 보상 환경에서 강화학습 에이전트의 탐색을 개선하는 방법
  reworded:
    title: Optimistic initialisation of Q-values for exploration
    setting: Tabular reinforcement learning in mazes with rare rewards.
    advice: High initial values make the agent try every state and action, which finds the goal faster than epsilon-greedy. It does not survive neural approximation.
  distinct:
  - title: Count-based bonuses in tabular Q-learning
    advice: A bonus that falls with the number of visits drives the agent to new states, and finds the goal sooner than random actions do.
- stance: failed
  title: Stemming and stop-word removal for short-text sentiment
  setting: Bag-of-words sentiment classification of short product reviews.
  advice: Stop lists removed negations, and stemming merged words of opposite tone. Keep function words and use bigrams unless the vocabulary must be tiny.
  english:
  - Classify tweets as positive or negative with a linear model over word counts.
  other_language:
  - Como melhorar a análise de sentimentos de avaliações curtas de produtos?
  reworded:
    title: Removing stop words and stemming in sentiment classification
    setting: Short customer reviews with bag-of-words features.
    advice: Dropping stop words loses negation and stems conflate opposite meanings, so accuracy did not rise.
- stance: promising
  title: Patch-based non-local averaging for denoising
  setting: Greyscale photographs with additive Gaussian noise and repeated texture.
  advice: Averaging similar patches from across the picture keeps edges that local filters blur. It fails on unique detail, and its cost grows with the search window.
  english:
  - Raise the PSNR of restored noisy images without training a network.
  other_language:
  - Come rimuovere il rumore dalle immagini preservando i bordi?
- stance: promising
  title: Count-based fingerprints with a Tanimoto kernel
  setting: Predicting solubility from a few hundred molecules.
  advice: Counts of substructures keep information on size that binary fingerprints lose, and a Gaussian process with this kernel suits little data. Expect no gain on new scaffolds.
  english:
  - Estimate how well drug candidates dissolve in water from their SMILES strings.
  other_language:
  - 如何用少量数据预测分子的水溶性？
- stance: failed
  title: Deeper graph convolution stacks for node classification
  setting: Citation graphs with few labelled nodes.
  advice: Beyond three layers the node features became indistinguishable, and accuracy fell. Depth needs residual connections or decoupled propagation.
  english:
  - Label the papers in a citation network with a GNN, given twenty examples per class.
  other_language:
  - Helfen mehr Schichten einem Graph-Netz bei der Knotenklassifikation?
  reworded:
    title: Adding layers to a graph convolutional network
    setting: Semi-supervised node classification on citation networks.
    advice: More than three layers over-smoothed the representations and lowered accuracy. Skip connections would be needed.
  distinct:
  - title: Wider graph convolution layers for node classification
    advice: More hidden units overfitted the few labelled nodes, and accuracy did not rise.
- stance: promising
  title: Frequency-aware admission for cache eviction
  setting: Web request traces with many objects that are seen once.
  advice: Admitting an object only if it has been more frequent than the victim keeps one-off requests from flushing the cache. The counts must decay when popularity shifts.
  english:
  - Beat the hit ratio of LRU on CDN workloads.
  other_language:
  - Comment augmenter le taux de succès d'un cache par rapport à LRU ?
- stance: strategy
  title: Add jitter before a Cholesky factorisation
  setting: Gaussian processes and covariance matrices in NumPy.
  advice: Near-duplicate inputs make the kernel matrix singular up to rounding. Add 1e-6 times the mean of the diagonal, and raise it tenfold until the factorisation works.
  error: 'LinAlgError: Matrix is not positive definite'
  english:
  - Fit a Gaussian process with an RBF kernel. Compute the kernel matrix of all training points, factorise it, and solve for the posterior mean and variance at each test point.
  error_message:
  - |-
    Exit status 1.
    Traceback (most recent call last):
      File "/work/main.py", line 41, in <module>
        run()
    numpy.linalg.LinAlgError: Matrix is not positive definite
  reworded:
    title: Regularise the diagonal so that Cholesky succeeds
    setting: Kernel and covariance matrices for Gaussian processes.
    advice: Almost identical points give a numerically singular matrix. Add a small jitter, about 1e-6 of the diagonal, and increase it on failure.
- stance: strategy
  title: Clip gradients when training recurrent networks
  setting: LSTMs on long sequences in PyTorch.
  advice: Rare batches give huge gradients that turn the loss into NaN. Clip the global norm to 1 before each optimiser step.
  english:
  - Train a two-layer GRU on sequences of 500 steps with Adam, by backpropagation through time.
  other_language:
  - LSTM 训练时损失突然变成 NaN 怎么办？
  reworded:
    title: Use gradient norm clipping for LSTM training
    setting: Recurrent models on long sequences.
    advice: Exploding gradients occasionally make the loss NaN. Clipping the norm at 1 before the update prevents it.
- stance: strategy
  title: Fit target encodings out of fold
  setting: Categorical columns with thousands of levels.
  advice: Encoding a level by the mean target of the same rows leaks the label. Compute it on the other folds, and smooth towards the global mean with a weight of 20.
  english:
  - Replace each postcode and shop id by the average outcome of its rows, and feed those features to a tree model.
  other_language:
  - ¿Cómo codificar variables categóricas de alta cardinalidad sin fuga de datos?
- stance: strategy
  title: Handle categories that training never saw
  setting: One-hot encoding in scikit-learn with rare levels.
  advice: A rare level can fall only in the test rows. Pass handle_unknown='ignore', or group rare levels with min_frequency.
  error: 'ValueError: Found unknown categories'
  english:
  - One-hot encode the string columns and fit a logistic regression.
  - handle_unknown
  error_message:
  - |-
    Exit status 1.
    Traceback (most recent call last):
      File "/work/main.py", line 41, in <module>
        run()
    ValueError: Found unknown categories ['zeta'] in column 3 during transform
- stance: strategy
  title: Compute softmax in log space
  setting: Mixture models and EM with many dimensions.
  advice: Products of densities underflow to zero, and the responsibilities become NaN. Keep log densities and normalise with logsumexp.
  english:
  - 'Run expectation-maximisation for a mixture of ten Gaussians: in the E-step, weigh each point by each component''s density.'
  other_language:
  - Как избежать потери точности при вычислении вероятностей в EM-алгоритме?
- stance: strategy
  title: Resample audio to one rate before extracting features
  setting: Speech clips from mixed sources, with librosa.
  advice: Mel filters depend on the sampling rate, so clips at different rates give features that cannot be compared. Resample everything to 16 kHz mono on loading.
  english:
  - Compute MFCCs of each recording and train a keyword spotter on them.
  other_language:
  - 音声ファイルからメルスペクトログラムを作るときの前処理
- stance: strategy
  title: Limit BLAS threads in short jobs
  setting: Small matrix products on one core.
  advice: A thread pool that is larger than the cores given makes small products slower by an order of magnitude. Set OMP_NUM_THREADS=1 before importing NumPy.
  error: 'blas_thread_init: pthread_create failed for thread 3 of 16'
  english:
  - NumPy matrix multiplication is much slower than expected in a one-core container.
  error_message:
  - |-
    Exit status 1.
    Traceback (most recent call last):
      File "/work/main.py", line 41, in <module>
        run()
    OpenBLAS blas_thread_init: pthread_create failed for thread 7 of 64: Resource temporarily unavailable
- stance: strategy
  title: Use a stiff solver for chemical kinetics
  setting: Systems of ODEs whose rates span many orders of magnitude, in SciPy.
  advice: Explicit Runge-Kutta takes tiny steps and runs out of time. Use solve_ivp with method='Radau' or 'BDF', and give it the Jacobian.
  english:
  - Integrate the reaction network's differential equations with RK45 and fit its rate constants.
  other_language:
  - Wie löse ich steife Differentialgleichungen numerisch schneller?
unrelated:
  ideation:
  - Can we segment roads in lidar point clouds more accurately?
  - Reduce the word error rate of handwriting recognition on historical letters.
  - Which voting rule best resists strategic voters?
  - Estimate the mass of exoplanets from radial velocity curves.
  - Improve the throughput of a TCP congestion controller on satellite links.
  - Do bees prefer blue flowers?
  - Find the shortest proof of a theorem with a proof assistant.
  - Design a truss bridge of least weight.
  - Watermark generated text so that it survives paraphrase.
  - Learn a ranking of chess players from game results.
  - Improve the accuracy of a classifier of bird species in photographs.
  - Pack rectangles into as few bins as possible.
  - Compose four-part chorales in the style of Bach.
  - 如何提高太阳能电池的转换效率？
  - Wie lassen sich Erdbeben früher erkennen?
  - ¿Qué receta de paella es la mejor?
  - Track several players in football videos through occlusions.
  - Prune a decision tree so that doctors can read it.
  experiment:
  - Parse each log line with a grammar, build a trie of templates, and merge branches that differ in one token.
  - Render the scene by tracing rays, and sample the lights in proportion to their power.
  - Encrypt each block with a lattice scheme and batch the ciphertexts.
  - Keep a priority queue of events, and advance the queueing simulation to the next arrival.
  - Sort the jobs by deadline and insert each in the latest free slot.
  - Fit a random forest with 500 trees and average their votes.
  - |-
    Exit status 1.
    Traceback (most recent call last):
      File "/work/main.py", line 41, in <module>
        run()
    FileNotFoundError: [Errno 2] No such file or directory: 'weights.bin'
  - |-
    Exit status 1.
    Traceback (most recent call last):
      File "/work/main.py", line 41, in <module>
        run()
    TypeError: unsupported operand type(s) for +: 'int' and 'str'
  - |-
    Exit status 1.
    Traceback (most recent call last):
      File "/work/main.py", line 41, in <module>
        run()
    ValueError: too many values to unpack (expected 2)
  - |-
    Exit status 1.
    Traceback (most recent call last):
      File "/work/main.py", line 41, in <module>
        run()
    KeyError: 'label'
