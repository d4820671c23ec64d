# One image runs the operator, the MCP server, the model server and the Jobs.
ARG BASE=docker.io/library/python:3.11-slim

FROM ${BASE} AS wheel
RUN python -m venv /tools && /tools/bin/pip install --no-cache-dir hatchling==1.33.0
WORKDIR /source
COPY . .
RUN /tools/bin/hatchling build --target wheel --directory /wheel

FROM ${BASE} AS libraries
# ssh refuses a uid that has no entry in /etc/passwd; nss_wrapper covers the ones that OpenShift assigns.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git libnss-wrapper openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && echo 'hybridrag:x:1000:1000::/tmp:/usr/sbin/nologin' >>/etc/passwd \
    && echo 'hybridrag:x:1000:' >>/etc/group
# Pods have a read-only root, so bytecode that is missing here would be compiled at every start.
RUN python -m compileall -q -x '/tests?/' "$(python -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')" \
    && python -m venv /app
ENV PATH=/app/bin:$PATH PYTHONUNBUFFERED=1

COPY requirements/runtime.txt /app/requirements.txt
RUN pip install --no-cache-dir uv==0.13.15 \
    && SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt uv pip install --python /app \
        --no-cache --no-deps --compile-bytecode --requirements /app/requirements.txt \
    && pip uninstall --yes uv

# This stage copies only what packs a model, so that other changes do not download the models again.
FROM libraries AS models
ARG HF_ENDPOINT=https://huggingface.co
ARG HF_HUB_DISABLE_XET
COPY hybridrag/errors.py hybridrag/values.py /source/hybridrag/
COPY hybridrag/models/card.py hybridrag/models/encoder.py hybridrag/models/names.py hybridrag/models/store.py \
    /source/hybridrag/models/
COPY hybridrag/models/packing /source/hybridrag/models/packing
RUN PYTHONPATH=/source HF_HOME=/downloads python -m hybridrag.models.packing.bundle /models && rm -r /downloads

FROM libraries
COPY --from=models /models /app/models
COPY --from=wheel /wheel /app/wheel
RUN pip install --no-cache-dir --no-index --no-deps /app/wheel/*.whl

LABEL org.opencontainers.image.title=hybridrag org.opencontainers.image.licenses=Apache-2.0
USER 1000:1000
ENTRYPOINT ["hybridrag"]
