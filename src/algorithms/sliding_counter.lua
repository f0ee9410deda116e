-- The twin of SlidingCounter in window.hpp.

local now, min = run.now, math.min
local TAG, LAYOUT = 0xB4, '<BI7I6I6I6'
local MAX_COUNT = 2 ^ 42 - 1

local counter = {}

function counter.rule(rule, text)
  rule.period = struct.unpack('<d', text, rule.rest)
end

function counter.clear(cell)
  cell.ends, cell.period, cell.current, cell.previous = 0, 0, 0, 0
end

function counter.load(cell, value)
  local tag, rest
  tag, cell.ends, cell.period, cell.current, cell.previous, rest = struct.unpack(LAYOUT, value)
  return tag == TAG and rest
end

function counter.save(cell)
  return struct.pack(LAYOUT, TAG, cell.ends, cell.period, cell.current, cell.previous)
end

function counter.expiry(cell)
  return cell.ends + cell.period
end

function counter.describe(cell)
  return cell.ends, cell.current, cell.previous, 0
end

local function rolled(cell, rule)
  if now < cell.ends then return cell.ends, cell.current, cell.previous end
  return use('grid')(rule, cell.ends), 0, now < cell.ends + rule.period and cell.current or 0
end

function counter.remaining(cell, ask)
  local rule = ask.rule
  local ends, current, previous = rolled(cell, rule)
  local left = min(ends - now, rule.period)
  if previous * left < 2 ^ 53 then return rule.size - current - math.ceil(previous * left / rule.period) end
  local exact = use('exact')
  return rule.size - current - exact.divide_up(exact.times(previous, left), rule.period)
end

function counter.passes(cell, ask, ahead)
  return ahead + ask.cost <= counter.remaining(cell, ask)
end

function counter.commit(cell, ask, cost)
  cell.ends, cell.current, cell.previous = rolled(cell, ask.rule)
  cell.period, cell.current = ask.rule.period, min(cell.current + cost, MAX_COUNT)
  return cell.ends
end

function counter.refund(cell, ask, _, mark)
  if mark == cell.ends then cell.current = cell.current - min(ask.cost, cell.current) end
  if mark == cell.ends - cell.period then cell.previous = cell.previous - min(ask.cost, cell.previous) end
end

return counter
