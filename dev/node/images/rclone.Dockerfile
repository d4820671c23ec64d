# Stands in for rclone/rclone.
FROM scratch
COPY rclone /bin/rclone
ENV PATH=/bin
ENTRYPOINT ["rclone"]
