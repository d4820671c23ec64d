# Documents from a shared drive, through rclone. This one is WebDAV, as Nextcloud has it.
#   kubectl create secret generic drive --from-literal=password="$(rclone obscure 'the password')"
# For Google Drive, SharePoint or Dropbox, run `rclone config` on your own machine. Then set each line of
# `rclone config show` as a variable RCLONE_CONFIG_DRIVE_<NAME>, with the token or key in the Secret.
apiVersion: hybridrag.dev/v1alpha1
kind: HybridRagStack
metadata:
  name: shared
spec:
  sources:
    - name: drive
      container:
        image: docker.io/rclone/rclone:1.73
        command: [rclone, sync, "drive:Handbook", /documents, --verbose]
        env:
          - {name: RCLONE_CONFIG_DRIVE_TYPE, value: webdav}
          - {name: RCLONE_CONFIG_DRIVE_URL, value: "https://drive.example.com/remote.php/webdav"}
          - {name: RCLONE_CONFIG_DRIVE_USER, value: search}
          - name: RCLONE_CONFIG_DRIVE_PASS
            valueFrom:
              secretKeyRef: {name: drive, key: password}
        storage: {size: 10Gi}
      interval: 30m
