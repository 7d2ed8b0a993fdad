# Model-written and model-labelled. The lessons are invented for this benchmark; no study measured them.
lessons:
- stance: promising
  title: Temperature scaling fitted per confidence bin
  setting: Calibrating the probabilities of over-confident multi-class neural classifiers.
  advice: One temperature leaves the most confident predictions miscalibrated, and a few bins mend that without changing the predicted class. It needs about a thousand validation examples.
  english:
  - Lower the expected calibration error of a trained image classifier after the fact.
  - My network says 99% and is right only 80% of the time. Can its confidence be made trustworthy?
  other_language:
  - 如何校准神经网络输出的置信度？
- stance: promising
  title: Seeding k-means from a density-weighted sample
  setting: Clustering data with outliers and clusters of unequal size.
  advice: Distance-weighted seeding tends to choose outliers as centres. Weighting by local density as well avoids that, but can miss small sparse clusters.
  english:
  - Choose better starting centroids so that Lloyd's algorithm ends with lower inertia.
  other_language:
  - Comment mieux initialiser les centres de l'algorithme des k-moyennes ?
- stance: failed
  title: Popularity debiasing of matrix factorisation by inverse propensity
  setting: Top-ten recommendation from implicit feedback, evaluated on logged clicks.
  advice: The weights had huge variance on rare items, and the logged test set rewards popular items anyway. It needs clipped weights and an unbiased test set.
  english:
  - Recommend films to users from their viewing history without always suggesting blockbusters.
  other_language:
  - 推薦システムの人気バイアスを減らすには？
- stance: promising
  title: Thompson sampling with discounted counts
  setting: Multi-armed bandits whose payoffs drift.
  advice: Discounting old observations keeps the posterior wide enough to notice a change in the best arm. On stationary problems it costs regret.
  english:
  - Minimise regret when the click rates of the ads that we choose among change over time.
  other_language:
  - Как выбирать руку многорукого бандита, если награды меняются со временем?
- stance: promising
  title: Cross-fitting in doubly robust effect estimates
  setting: Average treatment effects from observational data with many confounders.
  advice: Fitting the propensity and outcome models on other folds removes the bias that flexible learners bring. It does not help when treated and untreated units hardly overlap.
  english:
  - Estimate the causal effect of a job training programme when people were not randomly assigned.
  other_language:
  - ¿Cómo estimar el efecto causal de un tratamiento con datos observacionales?
- stance: failed
  title: Isolation forests on raw windows of a time series
  setting: Finding anomalies in periodic machine sensor signals.
  advice: Axis-parallel splits on raw values found only spikes, and missed changes of shape or phase. Distances between subsequences, or spectral features, suit such faults.
  english:
  - Spot unusual behaviour in vibration data from an industrial pump before it breaks.
  other_language:
  - Wie erkennt man Anomalien in Sensorzeitreihen von Maschinen?
- stance: promising
  title: Reciprocal rank fusion of lexical and dense retrieval
  setting: Passage search with queries that mix rare names and paraphrase.
  advice: BM25 finds rare terms and embeddings find paraphrases, so their errors differ. Fusing ranks needs no score calibration. It adds little when one ranker is far stronger.
  english:
  - Improve nDCG@10 of a document search engine for question answering.
  other_language:
  - 如何结合关键词检索和向量检索来提高搜索质量？
- stance: promising
  title: Per-channel scales in post-training weight quantisation
  setting: Compressing trained convolutional networks to 4 or 8 bits.
  advice: Channels differ widely in range, so one scale wastes most levels. A scale for each output channel recovers most of the accuracy. Outliers in activations remain a separate problem.
  english:
  - Store a neural network in low-precision integers with the least loss of accuracy.
  other_language:
  - 신경망을 8비트로 양자화할 때 정확도 손실을 줄이는 방법
- stance: failed
  title: Mixup augmentation for tabular regression
  setting: Small tables with discrete and continuous features.
  advice: Interpolating rows produced impossible combinations of discrete features, and the target was not linear between them. Mixing only near neighbours might work.
  english:
  - Can data augmentation by blending pairs of examples help predict house prices from a small spreadsheet?
  other_language:
  - L'aumento dei dati con mixup aiuta nella regressione su dati tabellari?
- stance: promising
  title: Control variates against client drift in federated averaging
  setting: Federated learning where clients hold different label distributions.
  advice: Correcting each local step by the gap between the global and local gradient lets clients take more steps without diverging. It doubles what is sent per round.
  english:
  - Train one model across many phones with non-IID data in fewer communication rounds.
  other_language:
  - 联邦学习中客户端数据异构导致收敛慢，如何改进？
- stance: promising
  title: Adapting a dense mass matrix in Hamiltonian Monte Carlo
  setting: Sampling posteriors with strongly correlated parameters in under a hundred dimensions.
  advice: Estimating the covariance in warm-up and using it as the metric raises the effective sample size per gradient. It does not mend funnels, whose curvature varies.
  english:
  - Make an MCMC sampler mix faster for a Bayesian regression with collinear predictors.
  other_language:
  - Comment accélérer la convergence d'un échantillonneur MCMC bayésien ?
- stance: failed
  title: Uncertainty sampling from the first labels in active learning
  setting: Pool-based labelling with a budget of under a hundred examples.
  advice: The early model's uncertainty was uninformative and the chosen points were redundant, so random choice did as well. Start with a diverse set, and switch later.
  english:
  - Which unlabelled examples should an annotator label first, to get the best classifier for the least effort?
  other_language:
  - ¿Qué ejemplos conviene etiquetar primero en aprendizaje activo?
- stance: promising
  title: Trust regions in Bayesian optimisation
  setting: Expensive black-box functions of 20 to 100 variables.
  advice: A global surrogate explores the boundary endlessly in high dimensions. Searching a box around the best point, which grows and shrinks with success, finds better values in the same number of evaluations.
  english:
  - Minimise a costly simulator with fifty knobs in only 300 evaluations.
  other_language:
  - 高次元のブラックボックス関数をベイズ最適化で効率よく最適化したい
- stance: promising
  title: Replaying a small class-balanced buffer
  setting: Learning classes one task after another with a neural network.
  advice: A few stored examples per class prevent most forgetting, and did better than penalties on weights. It is ruled out where old data may not be kept.
  english:
  - Stop a model from catastrophically forgetting earlier tasks in continual learning.
  other_language:
  - Wie verhindert man katastrophales Vergessen beim kontinuierlichen Lernen?
- stance: failed
  title: Input smoothing as a defence against adversarial examples
  setting: Image classifiers under small bounded perturbations.
  advice: Blurring and JPEG compression only hid the gradients, and an attack that passed through them removed the benefit. Any defence must be tested against an adaptive attack.
  english:
  - Make a digit classifier robust to PGD attacks by preprocessing its inputs.
  other_language:
  - Как защитить нейросеть от состязательных атак?
- stance: promising
  title: Incomplete Cholesky preconditioning with reordering
  setting: Conjugate gradients on sparse systems from elliptic PDEs.
  advice: Reordering to reduce bandwidth makes the incomplete factor a much better approximation, and cuts iterations. Multigrid overtakes it on very fine meshes.
  english:
  - Solve the large sparse linear system of a Poisson problem in fewer iterations.
  other_language:
  - 如何加速求解大型稀疏线性方程组的共轭梯度法？
- stance: promising
  title: Mixing context models of several orders for compression
  setting: Lossless compression of natural-language text.
  advice: Logistic mixing of predictions from short and long contexts beats choosing one order. Time grows with each model added.
  english:
  - Shrink English text files to fewer bits per character than gzip, with exact recovery.
  other_language:
  - Como melhorar a taxa de compressão sem perdas de arquivos de texto?
- stance: failed
  title: Very frequent restarts in clause-learning SAT solvers
  setting: Satisfiable random formulas near the phase transition.
  advice: Rapid restarts help on industrial instances with structure, but here they threw away progress. Local search suits random satisfiable formulas better.
  english:
  - Decide random 3-SAT instances faster with a CDCL solver.
  other_language:
  - Comment accélérer un solveur SAT sur des formules aléatoires ?
- stance: promising
  title: Boundary-weighted loss for segmenting thin structures
  setting: Segmenting blood vessels in retinal photographs with a U-Net.
  advice: Thin vessels are few pixels, so a plain loss ignores them. Weighting pixels near the centre lines improves their continuity, with some false positives.
  english:
  - Raise the Dice score on fine capillaries in medical images of the eye.
  other_language:
  - 如何提高眼底图像中细小血管的分割精度？
- stance: promising
  title: Per-patient normalisation of heartbeat features
  setting: Arrhythmia detection from ECG, tested on unseen patients.
  advice: Beat shapes differ more between people than between classes. Expressing each beat relative to that person's median beat transfers better. It needs a minute of mostly normal rhythm.
  english:
  - Classify abnormal heart rhythms from electrocardiograms so that it works for new people.
  other_language:
  - ¿Cómo detectar arritmias en electrocardiogramas de pacientes nuevos?
- stance: failed
  title: Sample mean returns in portfolio optimisation
  setting: Monthly rebalancing of tens of stocks with a few years of history.
  advice: Errors in the estimated means dominated, and the optimiser bet on them. Equal weights or minimum variance did better out of sample.
  english:
  - Allocate money among assets for a higher Sharpe ratio than the 1/N rule.
  other_language:
  - Wie optimiert man ein Aktienportfolio nach Markowitz robuster?
- stance: promising
  title: Length normalisation in beam search
  setting: Neural machine translation with wide beams.
  advice: Summed log probabilities favour short outputs, more so as the beam widens. Dividing by a power of the length restores BLEU. The power must be tuned for each language pair.
  english:
  - The decoder's translations come out too short. Find a better decoding rule.
  other_language:
  - 機械翻訳のビームサーチで出力が短くなりすぎる問題
- stance: promising
  title: Adapting the process noise of a Kalman filter from its innovations
  setting: Tracking a manoeuvring vehicle from noisy position fixes.
  advice: Raising the process noise when recent residuals are large follows turns without losing smoothness on straight paths. Outlying measurements trigger it falsely.
  english:
  - Estimate a car's trajectory from jittery GPS readings with less lag in curves.
  other_language:
  - Как улучшить фильтр Калмана для слежения за маневрирующей целью?
- stance: failed
  title: Dropping the protected attribute to get fair predictions
  setting: Credit scoring where other features correlate with sex or race.
  advice: Proxies carried the same information, and the gap between groups stayed. Constraints in training, or thresholds per group, address the gap directly.
  english:
  - Reduce demographic disparity in automated loan approvals at little cost in accuracy.
  other_language:
  - Comment réduire la discrimination d'un modèle d'octroi de crédit ?
- stance: promising
  title: Adaptive clipping in differentially private training
  setting: DP-SGD with a small privacy budget.
  advice: Setting the clipping norm to a private estimate of the median gradient norm keeps the noise in proportion as training goes on. It spends a little of the budget.
  english:
  - Get higher accuracy under epsilon = 1 differential privacy.
  other_language:
  - 如何在差分隐私约束下提高模型训练的准确率？
- stance: promising
  title: Small-loss selection under label noise
  setting: Training classifiers when a fifth or more of the labels are wrong.
  advice: Networks fit clean examples first, so leaving out those with the highest loss after warm-up avoids memorising errors. It also drops hard examples of rare classes.
  english:
  - Learn from crowd-sourced annotations, many of which are incorrect.
  other_language:
  - 라벨 노이즈가 많은 데이터로 분류기를 학습하는 방법
- stance: failed
  title: Modularity maximisation for small communities
  setting: Large sparse social graphs with many small groups.
  advice: The resolution limit merged small groups however well the objective was optimised. A resolution parameter or a block model is needed.
  english:
  - Detect tight circles of friends in a network of a million people with Louvain.
  other_language:
  - ¿Cómo detectar comunidades pequeñas en redes sociales grandes?
- stance: promising
  title: Scrambled Sobol points for Monte Carlo integration
  setting: Smooth integrals of moderate dimension, such as option prices.
  advice: Low-discrepancy points converge nearly at 1/n, and scrambling gives an error estimate. Discontinuous payoffs lose much of the gain.
  english:
  - Price an Asian option by simulation with less variance for the same number of paths.
  other_language:
  - Wie reduziert man die Varianz einer Monte-Carlo-Integration?
- stance: promising
  title: Stability selection around the lasso
  setting: Choosing genes from expression data with far more features than samples.
  advice: Keeping features that are chosen on most subsamples gives far fewer false discoveries than one cross-validated fit. Correlated features split their votes.
  english:
  - Identify which of 20,000 variables truly matter when there are only 100 observations.
  other_language:
  - 如何从高维基因表达数据中稳定地选择特征？
- stance: failed
  title: Neural hazard models on small clinical cohorts
  setting: Survival analysis with a few hundred patients and heavy censoring.
  advice: There were too few events to learn interactions, and a penalised Cox model had the same concordance. It may differ with thousands of events.
  english:
  - Predict time to death or relapse from censored hospital records better than Cox regression.
  other_language:
  - Come migliorare l'analisi di sopravvivenza con pochi pazienti e dati censurati?
- stance: strategy
  title: Flatten with the batch dimension kept
  setting: Convolutional networks in PyTorch whose input size varies.
  advice: The first linear layer's width depends on the image size. Put AdaptiveAvgPool2d before it, or use LazyLinear.
  error: 'RuntimeError: mat1 and mat2 shapes cannot be multiplied (64x400 and 256x120)'
  english:
  - Stack three convolution and pooling blocks, flatten the feature maps, and classify with a fully connected layer.
  error_message:
  - |-
    Exit status 1.
    Traceback (most recent call last):
      File "/work/main.py", line 41, in <module>
        run()
    RuntimeError: mat1 and mat2 shapes cannot be multiplied (128x1568 and 784x10)
- stance: strategy
  title: Cast NumPy arrays to float32 for PyTorch
  setting: Feeding arrays from NumPy or pandas to a torch model.
  advice: NumPy defaults to 64-bit floats and torch's layers to 32. Convert once, with torch.as_tensor(x, dtype=torch.float32).
  error: 'RuntimeError: expected scalar type Double but found Float'
  english:
  - Load the table with pandas, turn it into tensors and train a small MLP in torch.
  error_message:
  - |-
    Exit status 1.
    Traceback (most recent call last):
      File "/work/main.py", line 41, in <module>
        run()
    RuntimeError: expected scalar type Double but found Float
- stance: strategy
  title: Standardise features before logistic regression
  setting: Linear models in scikit-learn with columns on very different scales.
  advice: The lbfgs solver stops at its iteration limit on badly scaled data. Put StandardScaler in the pipeline instead of raising max_iter.
  error: 'ConvergenceWarning: lbfgs failed to converge'
  english:
  - Fit an L2-penalised logistic model on raw income, age and count columns.
  other_language:
  - 逻辑回归不收敛，需要先对特征做标准化吗？
  error_message:
  - |-
    /env/sklearn/linear_model/_logistic.py:469: ConvergenceWarning: lbfgs failed to converge (status=1):
    STOP: TOTAL NO. of ITERATIONS REACHED LIMIT.
- stance: strategy
  title: Compute pairwise distances in blocks
  setting: Nearest neighbours on tens of thousands of points in NumPy.
  advice: Broadcasting builds an n by n by d array. Use the dot-product identity on blocks of 1,000 rows, or a KD-tree.
  error: Unable to allocate 11.9 GiB for an array with shape (20000, 20000, 4) and data type float64
  english:
  - For each of 50,000 samples, find the ten closest other samples by Euclidean distance.
  error_message:
  - |-
    Exit status 1.
    Traceback (most recent call last):
      File "/work/main.py", line 41, in <module>
        run()
    numpy._core._exceptions._ArrayMemoryError: Unable to allocate 74.5 GiB for an array with shape (50000, 50000, 4) and data type float64
- stance: strategy
  title: Merge rare classes before stratified splitting
  setting: Cross-validation in scikit-learn with long-tailed labels.
  advice: A class with one example cannot be stratified. Pool classes with fewer members than folds into one stratum, for the split only.
  error: The least populated class in y has only 1 member, which is too few
  english:
  - Hold out a validation set with the same class proportions, on data where some labels occur once or twice.
  error_message:
  - |-
    Exit status 1.
    Traceback (most recent call last):
      File "/work/main.py", line 41, in <module>
        run()
    ValueError: The least populated class in y has only 1 member, which is too few. The minimum number of groups for any class cannot be less than 2.
- stance: strategy
  title: Detach the hidden state between truncated sequences
  setting: Stateful recurrent language models in PyTorch.
  advice: The carried state still refers to the last batch's graph. Call detach() on it after each optimiser step.
  error: Trying to backward through the graph a second time
  english:
  - Carry the RNN's state from one chunk of text to the next, with truncated backpropagation.
  error_message:
  - |-
    Exit status 1.
    Traceback (most recent call last):
      File "/work/main.py", line 41, in <module>
        loss.backward()
    RuntimeError: Trying to backward through the graph a second time (or directly access saved tensors after they have already been freed).
- stance: strategy
  title: Drop the last incomplete batch with batch normalisation
  setting: Training networks with BatchNorm on data whose size is not a multiple of the batch.
  advice: A final batch of one example has no variance. Pass drop_last=True to the training loader.
  error: Expected more than 1 value per channel when training, got input size torch.Size([1, 256])
  english:
  - Add batch norm after each hidden layer and train with mini-batches of 32.
  error_message:
  - |-
    Exit status 1.
    Traceback (most recent call last):
      File "/work/main.py", line 41, in <module>
        run()
    ValueError: Expected more than 1 value per channel when training, got input size torch.Size([1, 64])
- stance: strategy
  title: Use shift-invert mode for the smallest eigenvalues
  setting: Spectral embedding with sparse graph Laplacians in SciPy.
  advice: eigsh with which='SM' converges very slowly. Pass a small negative sigma, or take the largest eigenvalues of the normalised adjacency matrix.
  error: 'ARPACK error -1: No convergence (5001 iterations, 0/6 eigenvectors converged)'
  english:
  - Build a k-NN graph, take the bottom eigenvectors of its Laplacian and cluster the rows.
  error_message:
  - |-
    Exit status 1.
    Traceback (most recent call last):
      File "/work/main.py", line 41, in <module>
        run()
    scipy.sparse.linalg._eigen.arpack.arpack.ArpackNoConvergence: ARPACK error -1: No convergence (20001 iterations, 3/8 eigenvectors converged)
- stance: strategy
  title: Convert NumPy scalars before writing JSON
  setting: Saving predictions or metrics with the json module.
  advice: json does not know NumPy's types. Call tolist() on arrays and item() on scalars.
  error: 'TypeError: Object of type float32 is not JSON serializable'
  english:
  - Write the array of predicted values to a JSON file in the output folder.
  error_message:
  - |-
    Exit status 1.
    Traceback (most recent call last):
      File "/work/main.py", line 41, in <module>
        json.dump(result, file)
    TypeError: Object of type float32 is not JSON serializable
- stance: strategy
  title: Replace recursive depth-first search by an explicit stack
  setting: Graph algorithms in pure Python on long paths.
  advice: Python allows about a thousand frames, and raising the limit can crash the interpreter. Keep a list of nodes and iterators instead.
  error: 'RecursionError: maximum recursion depth exceeded'
  english:
  - Find the strongly connected components of a large directed graph with Tarjan's recursive algorithm.
  error_message:
  - |-
    Exit status 1.
    Traceback (most recent call last):
      File "/work/main.py", line 41, in <module>
        run()
    RecursionError: maximum recursion depth exceeded in comparison
- stance: strategy
  title: Truncate inputs to the encoder's position limit
  setting: BERT-style models on long documents, with transformers.
  advice: The position table has 512 rows. Tokenise with truncation=True, or split the text into overlapping windows and pool their outputs.
  error: The size of tensor a (731) must match the size of tensor b (512) at non-singleton dimension 1
  english:
  - Embed each full-length legal contract with a pretrained BERT and classify it.
  other_language:
  - BERT で 512 トークンを超える長い文書を扱う方法
  error_message:
  - |-
    Exit status 1.
    Traceback (most recent call last):
      File "/work/main.py", line 41, in <module>
        run()
    RuntimeError: The size of tensor a (1043) must match the size of tensor b (512) at non-singleton dimension 1
- stance: strategy
  title: Give curve fitting a starting point and bounds
  setting: Non-linear least squares with exponentials in SciPy.
  advice: curve_fit starts from all ones, where an exponential is flat or overflows. Start from a linear fit to the logarithms, and bound the rates.
  error: 'Optimal parameters not found: Number of calls to function has reached maxfev = 800'
  english:
  - Fit a sum of two exponential decays to each measured curve.
  error_message:
  - |-
    Exit status 1.
    Traceback (most recent call last):
      File "/work/main.py", line 41, in <module>
        run()
    RuntimeError: Optimal parameters not found: Number of calls to function has reached maxfev = 1000.
- stance: strategy
  title: Shift rolling features by one step
  setting: Lag and window features for forecasting with pandas.
  advice: A rolling mean includes the current value, which leaks the target. Call shift(1) before rolling, and validate on later dates only.
  english:
  - Build moving averages of the last 7 and 28 days as inputs to a LightGBM forecaster.
  other_language:
  - ¿Cómo crear medias móviles para series temporales sin filtrar información del futuro?
- stance: strategy
  title: Warm up the learning rate of a transformer
  setting: Training small transformers from scratch with Adam.
  advice: Full-size steps at the start make attention collapse, and the loss stalls. Raise the rate linearly over the first 5% of steps, and normalise before each block.
  english:
  - Train a four-layer self-attention model from random weights with AdamW at a rate of 1e-3.
  other_language:
  - 从头训练 Transformer 时学习率应该怎么设置？
- stance: strategy
  title: Normalise advantages and observations in PPO
  setting: Policy gradients on continuous control tasks.
  advice: Unscaled observations and returns make the value loss swamp the policy's. Keep running means of the observations, and standardise advantages in each batch.
  english:
  - Train an actor-critic agent with the clipped surrogate objective to balance a simulated robot.
  other_language:
  - Comment stabiliser l'entraînement de PPO en contrôle continu ?
- stance: strategy
  title: Model the logarithm of a skewed target
  setting: Regression on prices or counts with a long right tail.
  advice: A few huge values dominate the squared error. Fit on log1p of the target, and correct the bias when transforming back.
  english:
  - Predict insurance claim amounts, which range from ten to ten million, by least squares.
  other_language:
  - Wie geht man in der Regression mit einer stark schiefen Zielvariable um?
- stance: strategy
  title: Split by subject when rows are repeated measurements
  setting: Wearable or clinical data with many rows for each person.
  advice: Random splits put one person on both sides, so validation rewards recognising people. Use GroupKFold on the subject's id when choosing constants.
  english:
  - Choose hyperparameters by cross-validation on accelerometer windows recorded from 30 volunteers.
  other_language:
  - Как делать кросс-валидацию, если у каждого пациента много записей?
- stance: strategy
  title: Evaluate local search moves incrementally
  setting: 2-opt and swap neighbourhoods in pure Python.
  advice: Recomputing the whole cost for each move wastes the time limit. Compute only the change from the edges that a move touches, and try only the nearest neighbours.
  english:
  - Repeatedly reverse a segment of the route, recompute its length, and keep the change if it is shorter.
  other_language:
  - 如何加快 2-opt 局部搜索的速度？
- stance: strategy
  title: Keep TF-IDF matrices sparse
  setting: Text classification with large vocabularies in scikit-learn.
  advice: Centring or calling toarray() makes the matrix dense and exhausts memory. Use TruncatedSVD instead of PCA, and scale with with_mean=False.
  error: 'Cannot center sparse matrices: pass `with_mean=False` instead'
  english:
  - Vectorise the documents into word n-gram weights and reduce them to 100 dimensions with PCA.
  error_message:
  - |-
    Exit status 1.
    Traceback (most recent call last):
      File "/work/main.py", line 41, in <module>
        run()
    ValueError: Cannot center sparse matrices: pass `with_mean=False` instead. See docstring for motivation and alternatives.
- stance: strategy
  title: Anneal the KL term of a variational autoencoder
  setting: VAEs with strong decoders.
  advice: With the full penalty from the start, the decoder ignores the latent code. Raise its weight from 0 to 1 over the first ten epochs, or give each dimension free bits.
  english:
  - Train an encoder and a decoder by maximising the ELBO, with a Gaussian prior on the latent variables.
  other_language:
  - VAE에서 posterior collapse를 막는 방법
unrelated:
  ideation:
  - How do glaciers respond to warmer summers?
  - Infer the family tree of languages from word lists.
  - Reduce the gate count of quantum circuits.
  - Generate unit tests that find more bugs in Java programs.
  - Estimate depth from a pair of stereo cameras.
  - Which auction format earns a seller the most?
  - Fold RNA sequences into their secondary structure.
  - Lower the drag of an aerofoil by changing its shape.
  - Separate two people who speak at the same time in one recording.
  - Summarise meeting transcripts faithfully.
  - Choose the join order of SQL queries better than the planner does.
  - Plan the grasp of a robot hand for unknown objects.
  - Does class size affect how well children learn to read?
  - Improve the accuracy of a model that dates ancient pottery.
  - Decode error-correcting codes on a noisy radio channel with fewer errors.
  - 如何减少城市交通信号灯造成的等待时间？
  - Quels facteurs expliquent la chute de l'Empire romain ?
  - Wie kann man Gesichter in alten Gemälden wiedererkennen?
  - ¿Cómo afecta la salinidad al crecimiento del arroz?
  - オンラインゲームのマッチメイキングを改善したい
  experiment:
  - Triangulate the mesh, and collapse the edge with the least quadric error until 1,000 faces remain.
  - Hash each k-mer of the genome and join reads whose minimisers overlap.
  - Elect a leader by randomised timeouts and replicate the log to a majority.
  - Allocate registers by colouring the interference graph, and spill the cheapest variable.
  - Advance the fluid on a staggered grid, and advect the smoke with a semi-Lagrangian step.
  - Extract the beat from a MIDI file and transpose each bar to the tonic.
  - |-
    Exit status 1.
    Traceback (most recent call last):
      File "/work/main.py", line 41, in <module>
        run()
    ZeroDivisionError: division by zero
  - |-
    Exit status 1.
    Traceback (most recent call last):
      File "/work/main.py", line 41, in <module>
        run()
    ModuleNotFoundError: No module named 'cv2'
  - |-
    Exit status 1.
    Traceback (most recent call last):
      File "/work/main.py", line 41, in <module>
        run()
    AttributeError: 'NoneType' object has no attribute 'group'
  - |-
    Exit status 1.
    Traceback (most recent call last):
      File "/work/main.py", line 41, in <module>
        run()
    PermissionError: [Errno 13] Permission denied: '/etc/hosts'
