# Keeps the official image's contract, so that the operator has no special case for it.
ARG BASE
FROM ${BASE}
COPY --chown=1000:1000 . /usr/share/opensearch
WORKDIR /usr/share/opensearch
RUN --mount=type=bind,from=files,target=/files \
    install -m 755 /files/opensearch-docker-entrypoint.sh . \
    && install -m 644 /files/nofile.so /usr/local/lib \
    && install -m 644 -o 1000 -g 1000 /files/opensearch.yml config \
    && install -d -o 1000 -g 1000 . data logs extensions \
    && echo 'opensearch:x:1000:1000::/usr/share/opensearch:/bin/bash' >>/etc/passwd
# Without the last two, the model runtime contacts the cloud metadata address.
ENV JAVA_HOME=/usr/share/opensearch/jdk \
    PATH=/usr/share/opensearch/jdk/bin:/usr/share/opensearch/bin:$PATH \
    OPT_OUT_TRACKING=true \
    DJL_OFFLINE=true
USER 1000
EXPOSE 9200 9300
ENTRYPOINT ["./opensearch-docker-entrypoint.sh"]
CMD ["opensearch"]
