cwlVersion: v1.2
class: CommandLineTool
$namespaces: {arv: "http://arvados.org/cwl#"}
requirements:
  EnvVarRequirement: {envDef: {GREETING: hello $(inputs.word)}}
  ToolTimeLimit: {timelimit: 90}
hints:
- {class: ResourceRequirement, coresMin: 1, ramMin: 300, tmpdirMin: 10, outdirMin: 20}
- {class: "arv:UsePreemptible", usePreemptible: true}
baseCommand: [printf, "%s\n"]
arguments:
- --cores=$(runtime.cores)
- {position: 3, prefix: -o, valueFrom: $(inputs.data.nameroot).out}
inputs:
  word: {type: string, inputBinding: {position: 2}}
  data: {type: File, inputBinding: {position: 1, valueFrom: $(self.basename)}}
  fast: {type: boolean, default: true, inputBinding: {prefix: --fast}}
  slow: {type: boolean, default: false, inputBinding: {prefix: --slow}}
  absent: {type: int?, inputBinding: {prefix: -a}}
  rate: {type: double, default: 2.5e-5, inputBinding: {prefix: -r=, separate: false, position: -1}}
  joined: {type: "int[]", inputBinding: {prefix: -j, itemSeparator: ",", position: 4}}
  listed: {type: "string[]", inputBinding: {prefix: -l, position: 5}}
  each:
    type: {type: array, items: string, inputBinding: {prefix: -e}}
    inputBinding: {position: 6}
  pair:
    type:
      type: record
      fields:
        second: {type: int, inputBinding: {position: 2, prefix: -y}}
        first: {type: int, inputBinding: {position: 1, prefix: -x}}
    inputBinding: {position: 7, prefix: --pair}
stdout: words.txt
outputs:
  words: stdout
