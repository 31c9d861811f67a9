# One message when the run ends, with the laptop closed. The address is a secret, so it is not in this file:
#   jobtui submit job.yaml --set notify.url=ADDRESS
# or put it under defaults in your own profile.
name: overnight
command: sleep 1
notify:
  command: 'echo "$JOBTUI_NAME $JOBTUI_EVENT: $JOBTUI_MESSAGE" >"$JOBTUI_RUN/summary.txt"'
resources: {memory: 200M, time: 10m}
