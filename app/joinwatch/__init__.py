"""Watch nodes join a Kubernetes cluster, and approve their certificates after an audit."""

from joinwatch import moved

# The build reads this line. Chart.yaml repeats it, and a test compares the two.
__version__ = "0.2.0"

moved.install()
