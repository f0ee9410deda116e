-- Reads the steps of a call and runs them. Each takes the text and where its fields begin, and gives its result
-- and where they end. A result starts with a byte of 0, or is a byte of 1 if a key cannot be read.

local steps = {}

-- `kind` is a Step::Kind.
local function step_of(kind)
  if kind == 0 then return use('deciding').decide end
  if kind == 1 then return use('granting').take end
  if kind <= 3 then return use('finishing')[kind == 2 and 'finish' or 'renew'] end
  return use('upkeep')[select(kind - 3, 'read', 'remember', 'reset', 'pause', 'withdraw', 'tell', 'report', 'post')]
end

-- `alone` says that the call has no plain decisions.
return function(text, alone)
  local results, count, at = { '' }, 0, 1
  local only_finishing = alone
  while at <= #text do
    local kind = text:byte(at)
    steps[kind] = steps[kind] or step_of(kind)
    count, only_finishing = count + 1, only_finishing and kind == 2
    results[count], at = steps[kind](text, at + 1)
  end
  if only_finishing then run.only_finishing = true end
  return table.concat(results)
end
