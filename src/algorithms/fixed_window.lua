-- The twin of FixedWindow in window.hpp.

local now, min = run.now, math.min
local TAG, LAYOUT = 0xB3, '<BI7I6'
local MAX_COUNT = 2 ^ 42 - 1

local window = {}

function window.rule(rule, text)
  rule.period, rule.from_first_request = struct.unpack('<dB', text, rule.rest)
end

function window.clear(cell)
  cell.ends, cell.count = 0, 0
end

function window.load(cell, value)
  local tag, rest
  tag, cell.ends, cell.count, rest = struct.unpack(LAYOUT, value)
  return tag == TAG and rest
end

function window.save(cell)
  return struct.pack(LAYOUT, TAG, cell.ends, cell.count)
end

function window.expiry(cell)
  return cell.ends
end

function window.describe(cell)
  return cell.ends, cell.count, 0, 0
end

function window.remaining(cell, ask)
  return ask.rule.size - (now < cell.ends and cell.count or 0)
end

function window.passes(cell, ask, ahead)
  return ahead + ask.cost <= window.remaining(cell, ask)
end

function window.commit(cell, ask, cost)
  if now >= cell.ends then
    local rule = ask.rule
    cell.ends, cell.count = rule.from_first_request == 1 and now + rule.period or use('grid')(rule, cell.ends), 0
  end
  cell.count = min(cell.count + cost, MAX_COUNT)
  return cell.ends
end

function window.refund(cell, ask, _, mark)
  if mark == cell.ends then cell.count = cell.count - min(ask.cost, cell.count) end
end

return window
