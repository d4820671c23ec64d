-- Argo CD's sandbox has no `string` or `math` library.
local status = obj.status or {}

local conditions = {}
for _, condition in ipairs(status.conditions or {}) do
  conditions[condition.type] = condition
end

local function holds(name)
  return conditions[name] ~= nil and conditions[name].status == "True"
end

if obj.spec ~= nil and obj.spec.suspend then
  return { status = "Suspended", message = "spec.suspend is set: nothing is synced or repaired" }
end

-- Until then the conditions describe an older spec, and a stall that this edit mends must not fail the sync.
if status.observedGeneration ~= obj.metadata.generation or conditions.Ready == nil then
  return { status = "Progressing", message = "Waiting for the operator to read this spec" }
end

local health = "Progressing"
if holds("Stalled") then
  health = "Degraded"
elseif holds("Ready") and not holds("Reconciling") then
  health = "Healthy"
end
return { status = health, message = conditions.Ready.message }
