apiVersion: stable.example.com/v1
kind: MyApp
metadata:
  name: hello
spec:
  replica: 2
  image: busybox
  command: sh -c 'echo "hello from $HOSTNAME"; exec sleep 86400'
