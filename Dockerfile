FROM python:3.12-slim

# Add your projects' toolchains and your coding agent here: both run inside this image.
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap git make openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 coordinator \
    && install -d -o coordinator /state

COPY . /src
RUN pip install --no-cache-dir -c /src/constraints.txt '/src[postgres,models,notify]'

USER 1000
WORKDIR /home/coordinator
ENV AILANG_STATE_DIR=/state
EXPOSE 8765
CMD ["ailang", "coordinator", "start", "--host", "0.0.0.0", "--log-format", "json"]
