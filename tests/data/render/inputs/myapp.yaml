# MyApps, of which the last two are refused.
---
apiVersion: stable.example.com/v1
kind: MyApp
metadata: {name: plain}
spec: {image: "nginx:1"}
---
apiVersion: stable.example.com/v1
kind: MyApp
metadata: {name: command}
spec: {image: "busybox:1", replica: 3, command: "sh -c 'echo $(HOME) $$' \"two words\" ''"}
---
apiVersion: stable.example.com/v1
kind: MyApp
metadata: {name: no-image}
spec: {replica: 1}
---
apiVersion: stable.example.com/v1
kind: MyApp
metadata: {name: open-quote}
spec: {image: "busybox:1", command: "echo 'a"}
