# JupyterLab on a node, for you alone. Once it runs, P or `jobtui forward ID` gives its URL.
version: 1
name: jupyter
setup: "# Put Jupyter on the PATH here, for example: source ~/venv/bin/activate"
command: |
  for app in lab notebook server none; do command -v jupyter-$app >/dev/null && break; done
  [ $app != none ] || { echo "Jupyter is not on the PATH; activate its environment in setup" >&2; exit 127; }
  # The token is in no file and on no command line, and the kernels listen on private sockets.
  private=$(mktemp -d /tmp/jupyter-XXXXXX) && trap 'rm -rf "$private"' EXIT || exit
  export JUPYTER_RUNTIME_DIR=$private JUPYTER_CONFIG_PATH=$private:$JUPYTER_CONFIG_PATH
  export JUPYTER_TOKEN=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
  echo 'import os; c.IdentityProvider.token = os.environ["JUPYTER_TOKEN"]' |
    tee "$private/jupyter_server_config.py" >"$private/jupyter_${app}_config.py"
  echo "For the URL with its token, press P in jobtui or run: jobtui forward $JOBTUI_JOB"
  jupyter-$app --no-browser --ip=127.0.0.1 --KernelManager.transport=ipc
resources: {cpus: 2, memory: 8G, time: 4h}
