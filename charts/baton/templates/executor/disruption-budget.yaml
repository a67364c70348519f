{{ include "baton.disruptionBudget" (dict "root" $ "component" "executor") }}
