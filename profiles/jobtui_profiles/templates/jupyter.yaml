version: 1
description: JupyterLab on a node, for you alone; once it runs, P or `jobtui forward ID` gives its URL
ask:
  environment: {type: folder, optional: true, help: "A venv or conda environment with Jupyter, if that is not on the PATH"}
  cpus: {type: integer, min: 1, default: 2}
  memory: {default: 8G}
  gpus: {type: integer, min: 0, optional: true}
  time: {default: 4h, help: It ends by itself after this}
name: jupyter
setup: PATH={environment}/bin:$PATH
command: |
  for app in lab notebook server none; do command -v jupyter-$app >/dev/null && break; done
  [ $app != none ] || { echo "Jupyter is not on the PATH; name its environment" >&2; exit 127; }
  # The token is in no file and on no command line, and the kernels listen on private sockets.
  private=$(mktemp -d /tmp/jupyter-XXXXXX) && trap 'rm -rf "$private"' EXIT || exit
  export JUPYTER_RUNTIME_DIR=$private JUPYTER_CONFIG_PATH=$private:$JUPYTER_CONFIG_PATH
  export JUPYTER_TOKEN=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
  echo 'import os; c.IdentityProvider.token = os.environ["JUPYTER_TOKEN"]' |
    tee "$private/jupyter_server_config.py" >"$private/jupyter_${app}_config.py"
  echo "For the URL with its token, press P in jobtui or run: jobtui forward $JOBTUI_JOB"
  jupyter-$app --no-browser --ip=127.0.0.1 --KernelManager.transport=ipc
resources: {cpus: "{cpus}", memory: "{memory}", time: "{time}", gpus: "{gpus}"}
