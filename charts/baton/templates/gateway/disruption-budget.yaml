{{ include "baton.disruptionBudget" (dict "root" $ "component" "gateway") }}
