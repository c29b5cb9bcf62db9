# A gang's queue must be open at home, and in the host that it goes to.
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: training}
spec: {weight: 1}
