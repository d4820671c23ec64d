# Stands in for rclone/rclone.
ARG BASE
FROM $BASE
COPY rclone /bin/rclone
ENV PATH=/bin
ENTRYPOINT ["rclone"]
