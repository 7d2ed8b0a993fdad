# From the repository's root: docker build --file infra/deploy/Dockerfile --tag labwright:0.1.0 .
FROM python:3.11-slim-bookworm AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY . .
RUN uv venv /opt/labwright \
    && uv pip install --python /opt/labwright --compile-bytecode --constraints requirements.lock .

FROM python:3.11-slim-bookworm
# git reads a submitted URL. bubblewrap is for Nomad's docker driver, which runs jobs in this image.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap git openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home labwright
COPY --from=build /opt/labwright /opt/labwright
ENV PATH=/opt/labwright/bin:$PATH
USER 1000
ENTRYPOINT ["labwright"]
