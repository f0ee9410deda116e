-- Reads the steps of a call and runs them. Each takes the text and where its fields begin, and gives its result
-- and where they end. A result starts with a byte of 0, or is a byte of 1 if a key cannot be read.

-- `alone` says that the call has no plain decisions.
return function(text, alone)
  local results, count, at = { '' }, 0, 1
  local only_finishing = alone
  while at <= #text do
    local kind = text:byte(at) -- a Step::Kind
    local step
    if kind == 0 then
      step = use('deciding').decide
    elseif kind == 1 then
      step = use('granting').take
    elseif kind <= 3 then
      step = use('finishing')[kind == 2 and 'finish' or 'renew']
    else
      local name = select(kind - 3, 'read', 'remember', 'reset', 'pause', 'withdraw', 'tell', 'report', 'post')
      step = use('upkeep')[name]
    end
    count, only_finishing = count + 1, only_finishing and kind == 2
    results[count], at = step(text, at + 1)
  end
  if only_finishing then run.only_finishing = true end
  return table.concat(results)
end
