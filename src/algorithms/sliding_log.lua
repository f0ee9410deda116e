-- The twin of sliding_log.hpp.

local now, floor, min, max, huge = run.now, math.floor, math.min, math.max, math.huge
local tree = use('log_tree')
local TAG, LAYOUT, HEAD = 0xB6, '<BI6I7', 'head'
local EXACT_ENTRIES = 10000

local log = { in_pieces = true }

function log.rule(rule, text)
  rule.period, rule.keep = struct.unpack('<dd', text, rule.rest)
  rule.grain = floor(rule.period / 1000)
end

function log.fetch(cell)
  return redis.pcall('HGET', cell.key, HEAD) or redis.call('EXISTS', cell.key) == 1 and ''
end

function log.clear(cell)
  if not cell.leaf then
    tree.create(cell)
    cell.keep, cell.keep_until = 0, 0
  end
  cell.first, cell.period = cell.next, nil
end

function log.load(cell, value)
  local tag, rest
  tag, cell.keep, cell.keep_until, rest = struct.unpack(LAYOUT, value)
  return tag == TAG and tree.load(cell, value, rest)
end

function log.write(cell, trailer, ttl, later)
  tree.write(cell, HEAD, struct.pack(LAYOUT, TAG, cell.keep, cell.keep_until) .. tree.save(cell, later) .. trailer)
  redis.call('EXPIRE', cell.key, ttl)
end

local function newest(cell)
  return cell.first < cell.next and cell.leaf[#cell.leaf - 1]
end

function log.expiry(cell)
  return (newest(cell) or -huge) + cell.keep
end

-- Nodes may disagree, so the key remembers as much as any has lately asked it to. True if that changed anything.
local function ask_to_keep(cell, keep)
  if keep < cell.keep and now < cell.keep_until or keep == cell.keep and now + keep <= cell.keep_until then
    return false
  end
  cell.keep, cell.keep_until = keep, now + 2 * keep
  return true
end

local function used(cell, period)
  if cell.period ~= period then
    cell.period, cell.last_gone, cell.used = period, tree.search(cell, now - period, huge)
  end
  return cell.used
end

-- The weight in the period; when the last entry that must leave for this ask came; the newest; and the ask.
function log.describe(cell, ask, ahead)
  local rule, wanted = ask.rule, ahead + ask.cost
  if newest(cell) and ask_to_keep(cell, rule.keep) then cell.dirty = true end
  local weight, last_to_leave = used(cell, rule.period), now - rule.period + 1
  local room = rule.size > 0 and rule.size - 1 - (wanted - 1) % rule.size or huge
  if weight > room then last_to_leave = tree.entry(cell, (tree.search(cell, -huge, room))) end
  return min(weight, 2 ^ 53), last_to_leave, newest(cell) or 0, wanted
end

function log.remaining(cell, ask)
  return ask.rule.size - used(cell, ask.rule.period)
end

function log.passes(cell, ask, ahead)
  return ahead + ask.cost <= log.remaining(cell, ask)
end

function log.commit(cell, ask, cost)
  local rule = ask.rule
  ask_to_keep(cell, rule.keep)
  local weight = used(cell, rule.period)
  if cell.trimmed_to ~= cell.keep then
    local last_gone = cell.keep == rule.period and cell.last_gone or tree.search(cell, now - cell.keep, huge)
    cell.first, cell.trimmed_to = max(cell.first, last_gone + 1), cell.keep
  end
  cell.used = weight + cost

  local time = newest(cell)
  local crowded = cell.next - cell.first >= EXACT_ENTRIES
  if time and (now <= time or crowded and floor(now / rule.grain) == floor(time / rule.grain)) then
    time = max(time, now)
    tree.set(cell, cell.next - 1, time, cell.leaf[#cell.leaf] + cost)
    return time
  end
  tree.append(cell, now, cost)
  return now
end

function log.refund(cell, ask, _, mark)
  local own = tree.search(cell, mark - 1, huge) + 1
  if own == cell.next or mark <= now - max(ask.rule.keep, cell.keep) then return end
  local time, weight = tree.entry(cell, own)
  if own == cell.first and time - mark >= ask.rule.grain then return end
  tree.set(cell, own, time, max(weight - ask.cost, 0))
  if own == cell.next - 1 then tree.keep_before(cell, tree.search(cell, -huge, 0) + 1) end
  cell.period = nil
end

return log
