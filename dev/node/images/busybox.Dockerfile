# Holds each pod's namespaces, as the pause image does elsewhere.
FROM scratch
COPY busybox /bin/busybox
RUN ["/bin/busybox", "--install", "-s", "/bin"]
ENV PATH=/bin
CMD ["sh", "-c", "trap exit TERM; sleep 2147483647 & wait"]
