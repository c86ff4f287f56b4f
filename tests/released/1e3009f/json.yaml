git:
  diff --against HEAD:
    exit: 3
    keys:
      .against: str
      .different: bool
      .nodes: list
      .nodes[]: dict
      .nodes[].changes: list
      .nodes[].changes[]: dict
      .nodes[].changes[].change: str
      .nodes[].changes[].document: str
      .nodes[].changes[].impact: str
      .nodes[].changes[].new: ''
      .nodes[].changes[].old: ''
      .nodes[].changes[].path: str
      .nodes[].changes[].reason: str
      .nodes[].errors: list
      .nodes[].file: str
      .nodes[].needsReboot: bool
      .nodes[].node: ''
      .nodes[].staged: ''
      .nodes[].state: str
      .nodes[].version: str
      .nodes[].warnings: list
      .notes: list
      .notes[]: dict
      .notes[].file: ''
      .notes[].hint: ''
      .notes[].line: ''
      .notes[].message: str
      .standIns: bool
live:
  diff:
    exit: 3
    keys:
      .against: ''
      .different: bool
      .nodes: list
      .nodes[]: dict
      .nodes[].changes: list
      .nodes[].changes[]: dict
      .nodes[].changes[].change: str
      .nodes[].changes[].document: str
      .nodes[].changes[].impact: str
      .nodes[].changes[].new: ''
      .nodes[].changes[].old: ''
      .nodes[].changes[].path: str
      .nodes[].changes[].reason: str
      .nodes[].errors: list
      .nodes[].file: str
      .nodes[].needsReboot: bool
      .nodes[].node: str
      .nodes[].staged: dict
      .nodes[].staged.changes: list
      .nodes[].staged.changes[]: dict
      .nodes[].staged.changes[].change: str
      .nodes[].staged.changes[].document: str
      .nodes[].staged.changes[].impact: str
      .nodes[].staged.changes[].new: ''
      .nodes[].staged.changes[].old: ''
      .nodes[].staged.changes[].path: str
      .nodes[].staged.changes[].reason: str
      .nodes[].staged.matchesProject: bool
      .nodes[].state: str
      .nodes[].version: str
      .nodes[].warnings: list
      .notes: list
      .standIns: bool
  diff (an error):
    exit: 1
    keys:
      .against: ''
      .different: bool
      .nodes: list
      .nodes[]: dict
      .nodes[].changes: list
      .nodes[].changes[]: dict
      .nodes[].changes[].change: str
      .nodes[].changes[].document: str
      .nodes[].changes[].impact: str
      .nodes[].changes[].new: ''
      .nodes[].changes[].old: ''
      .nodes[].changes[].path: str
      .nodes[].changes[].reason: str
      .nodes[].errors: list
      .nodes[].errors[]: dict
      .nodes[].errors[].file: str
      .nodes[].errors[].hint: str
      .nodes[].errors[].line: int
      .nodes[].errors[].message: str
      .nodes[].file: str
      .nodes[].needsReboot: bool
      .nodes[].node: str
      .nodes[].staged: dict
      .nodes[].staged.changes: list
      .nodes[].staged.changes[]: dict
      .nodes[].staged.changes[].change: str
      .nodes[].staged.changes[].document: str
      .nodes[].staged.changes[].impact: str
      .nodes[].staged.changes[].new: ''
      .nodes[].staged.changes[].old: ''
      .nodes[].staged.changes[].path: str
      .nodes[].staged.changes[].reason: str
      .nodes[].staged.matchesProject: bool
      .nodes[].state: str
      .nodes[].version: str
      .nodes[].warnings: list
      .notes: list
      .standIns: bool
  get links eno1:
    exit: 0
    keys:
      .metadata: dict
      .metadata.id: str
      .metadata.namespace: str
      .metadata.type: str
      .node: str
      .spec: ''
  status:
    exit: 0
    keys:
      .nodes: list
      .nodes[]: dict
      .nodes[].changes: int
      .nodes[].drift: bool
      .nodes[].errors: list
      .nodes[].file: str
      .nodes[].name: str
      .nodes[].needsReboot: bool
      .nodes[].node: str
      .nodes[].ready: bool
      .nodes[].stage: str
      .nodes[].staged: bool
      .nodes[].unmetConditions: list
      .nodes[].unmetConditions[]: str
      .nodes[].version: str
  status (an error):
    exit: 1
    keys:
      .nodes: list
      .nodes[]: dict
      .nodes[].changes: int
      .nodes[].drift: bool
      .nodes[].errors: list
      .nodes[].errors[]: dict
      .nodes[].errors[].file: str
      .nodes[].errors[].hint: str
      .nodes[].errors[].line: int
      .nodes[].errors[].message: str
      .nodes[].file: str
      .nodes[].name: str
      .nodes[].needsReboot: bool
      .nodes[].node: str
      .nodes[].ready: bool
      .nodes[].stage: str
      .nodes[].staged: bool
      .nodes[].unmetConditions: list
      .nodes[].unmetConditions[]: str
      .nodes[].version: str
offline:
  disks:
    exit: 0
    keys:
      '[]': dict
      '[].disks': list
      '[].disks[]': dict
      '[].disks[].device': str
      '[].disks[].model': str
      '[].disks[].roles': list
      '[].disks[].roles[]': dict
      '[].disks[].roles[].name': str
      '[].disks[].roles[].origin': str
      '[].disks[].roles[].role': str
      '[].disks[].roles[].selector': str
      '[].disks[].roles[].where': str
      '[].disks[].serial': str
      '[].disks[].size': int
      '[].disks[].transport': str
      '[].disks[].wwid': str
      '[].file': str
  explain -f nodes/w1.yaml:
    exit: 0
    keys:
      '[]': dict
      '[].overrode': list
      '[].overrode[]': dict
      '[].overrode[].layer': str
      '[].overrode[].ref': ''
      '[].overrode[].source': str
      '[].overrode[].value': ''
      '[].path': str
      '[].removed': bool
      '[].winner': dict
      '[].winner.layer': str
      '[].winner.ref': str
      '[].winner.source': str
      '[].winner.value': ''
  explain -f nodes/w1.yaml --refs:
    exit: 0
    keys:
      .effective: ''
      .onlyToRender: ''
  schematic -f nodes:
    exit: 0
    keys:
      '[]': dict
      '[].extensions': list
      '[].extensions[]': str
      '[].files': list
      '[].files[]': str
      '[].id': str
      '[].installer': str
      '[].iso': str
      '[].pxe': str
      '[].schematic': str
      '[].version': str
  validate:
    exit: 0
    keys:
      .checked: list
      .checked[]: str
      .errors: list
      .notes: list
      .valid: bool
      .warnings: list
      .warnings[]: dict
      .warnings[].file: str
      .warnings[].hint: ''
      .warnings[].line: ''
      .warnings[].message: str
  validate (an error, and no secrets):
    exit: 1
    keys:
      .checked: list
      .checked[]: str
      .errors: list
      .errors[]: dict
      .errors[].file: str
      .errors[].hint: str
      .errors[].line: int
      .errors[].message: str
      .notes: list
      .notes[]: dict
      .notes[].file: ''
      .notes[].hint: ''
      .notes[].line: ''
      .notes[].message: str
      .valid: bool
      .warnings: list
      .warnings[]: dict
      .warnings[].file: str
      .warnings[].hint: ''
      .warnings[].line: ''
      .warnings[].message: str
