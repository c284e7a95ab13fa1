FROM python:3.12-slim

# Add your projects' toolchains here: the checks run inside this image.
RUN apt-get update \
    && apt-get install -y --no-install-recommends git make \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home coordinator \
    && install -d -o coordinator /state

COPY . /src
RUN pip install --no-cache-dir -c /src/constraints.txt /src

USER coordinator
WORKDIR /home/coordinator
ENV AILANG_STATE_DIR=/state
EXPOSE 8765
CMD ["ailang", "coordinator", "start", "--host", "0.0.0.0"]
