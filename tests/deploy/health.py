"""How Argo CD and Flux judge a stack."""

from lupa.lua51 import LuaRuntime

from deploy.generate import HEALTH

# Argo CD opens base, package, table and a part of os. Its own tests open everything, which hides mistakes.
SANDBOX = """
getmetatable("").__index = nil
os = {time = os.time, date = os.date}
for _, name in ipairs({"string", "math", "io", "debug", "coroutine", "python"}) do
  _G[name], package.loaded[name] = nil, nil
end
"""


def argo_cd(stack, script=None):
    lua = LuaRuntime(register_eval=False, register_builtins=False)
    lua.globals().obj = lua.table_from(stack, recursive=True)
    lua.execute(SANDBOX)
    return dict(lua.execute(script or (HEALTH / "health.lua").read_text()))


def flux(stack):
    """kstatus's rules for a custom resource. Like the library, it calls Current whatever says nothing."""
    status, generation = stack.get("status", {}), stack["metadata"]["generation"]
    if status.get("observedGeneration", generation) != generation:
        return "InProgress"
    conditions = [(condition["type"], condition["status"]) for condition in status.get("conditions", ())]
    verdicts = {("Reconciling", "True"): "InProgress", ("Stalled", "True"): "Failed"}
    otherwise = "Current" if dict(conditions).get("Ready", "True") == "True" else "InProgress"
    return next((verdicts[condition] for condition in conditions if condition in verdicts), otherwise)
