# Helm installs this once, and never upgrades or deletes it. Before an upgrade:
#   kubectl apply --server-side --force-conflicts -f charts/baton/crds/
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: programs.baton.dev
spec:
  group: baton.dev
  scope: Namespaced
  names: {kind: Program, plural: programs, singular: program}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: State, type: string, jsonPath: .status.state}
        - {name: Revision, type: integer, jsonPath: .status.revision}
        - {name: Ticks lost, type: string, jsonPath: '.status.conditions[?(@.type=="TicksLost")].status'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Faults, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Accepted")].message'}
      schema:
        openAPIV3Schema:
          description: A Baton program, run by the fleet in this namespace.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - rule: self.metadata.name.matches('^[a-z][a-z0-9-]{0,127}$')
              message: a program's name is up to 128 small letters, digits and -, and starts with a letter
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              x-kubernetes-validations:
                - rule: >-
                    has(self.source) && !has(self.name) && !has(self.nodes)
                    && !has(self.trigger) && !has(self.clock) && !has(self.on_error)
                  message: >-
                    put the whole program, as text, under `source: |`. As YAML, Kubernetes would alter it:
                    the key n becomes false, and 1.0 becomes 1
              properties:
                source:
                  description: The text of a program file. It holds one program, with this resource's name.
                  type: string
                  maxLength: 1000000
                paused:
                  description: Pauses the program. It keeps its state, and catches up when this is unset.
                  type: boolean
                adopt:
                  description: Takes over a program of this name that was submitted by hand, as an edit of it.
                  type: boolean
                warmUp:
                  description: >-
                    True warms a new program up from the feed's history, and false warms nothing up.
                    Unset, only the new nodes of an edit warm up.
                  type: boolean
                deletionPolicy:
                  description: Whether deleting this resource removes the program and its state.
                  type: string
                  enum: [Remove, Keep]
                  default: Remove
                # Declared only so that the rule above can say what is wrong with them.
                name: &refused {type: string, description: Refused. It belongs in `source`.}
                trigger: *refused
                clock: *refused
                on_error: *refused
                nodes: {type: object, description: Refused. It belongs in `source`., x-kubernetes-preserve-unknown-fields: true}
            status:
              type: object
              default: {observedGeneration: 0}
              properties:
                observedGeneration: {type: integer, format: int64}
                state:
                  description: Running, CatchingUp, Paused, Halted, Pending, NoExecutor or Unknown.
                  type: string
                revision:
                  description: The program's latest revision in the fleet.
                  type: integer
                  format: int64
                applied:
                  description: The last submission. Only the program with this uid belongs to the resource.
                  type: object
                  properties:
                    uid: {type: string}
                    revision: {type: integer, format: int64}
                    digest: {type: string}
                    warnings: {type: array, items: {type: string}}
                    paused: {type: boolean}
                conditions:
                  description: Accepted, Ready, Paused, Halted and TicksLost.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, lastTransitionTime]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
