-- The twin of weir/detail/bucket.hpp. What a usual decision does not need is in bucket_ticks.lua.
--
-- A count of ticks can pass 2^53, so it is held as whole microseconds and the ticks left over. The rate is n ticks
-- a microsecond and p ticks a permit. A bucket is unused again at (whole, part).

local now = run.now
local pack, unpack_at = struct.pack, struct.unpack
local NARROW, WIDE = 0xB1, 0xB2
local LAYOUTS = { [NARROW] = '<BI3I6I7I3I7', [WIDE] = '<BI5I6I7I5I7' }
local MAX_DEBT, NEVER = 20 * 366 * 86400e6, 2 ^ 61

local bucket = {}

function bucket.rule(rule, text)
  rule.n, rule.p, rule.leaky, rule.has_rate, rule.settled_after, rule.history =
    unpack_at('<ddBBd', text, rule.rest)
end

function bucket.clear(cell)
  cell.n, cell.p, cell.whole, cell.part, cell.written = 1, 1, 0, 0, 0
end

function bucket.load(cell, value)
  local _, rest
  cell.carried_for = nil
  _, cell.n, cell.p, cell.whole, cell.part, cell.written, rest = unpack_at(LAYOUTS[value:byte()], value)
  return cell.part < cell.n and cell.p > 0 and rest
end

function bucket.save(cell)
  local tag = cell.n < 2 ^ 24 and NARROW or WIDE
  return pack(LAYOUTS[tag], tag, cell.n, cell.p, cell.whole, cell.part, cell.written)
end

function bucket.expiry(cell)
  return cell.whole + 1
end

-- The time that some permits take to drain. A time past 2^53 is rounded, and is longer than any level.
local function span(permits, n, p)
  local ticks = permits * p
  if ticks < 2 ^ 53 then
    local part = ticks % n
    return (ticks - part) / n, part
  end
  local exact = use('exact')
  local whole, part = exact.divide(exact.times(permits, p), n)
  return exact.rounded(whole), part
end

local function is_settled(cell, rule)
  return cell.n == rule.n and cell.p == rule.p and cell.written > rule.settled_after
end

-- The state, and the rate at which it drains now.
local function current(cell, rule)
  if cell.whole == 0 and cell.part == 0 then return 0, 0, rule.n, rule.p end
  if is_settled(cell, rule) then return cell.whole, cell.part, rule.n, rule.p end
  if cell.carried_for ~= rule then
    cell.carried_for, cell.carried = rule, { use('bucket_ticks').carried_forward(cell, rule) }
  end
  return unpack(cell.carried)
end

-- The state at the rule's own rate, and no earlier than now.
local function taken_over(cell, rule)
  local whole, part, n, p = current(cell, rule)
  cell.n, cell.p, cell.written, cell.needed_until, cell.carried_for = rule.n, rule.p, now, nil, nil
  if whole < now then return now, 0 end
  if n == rule.n and p == rule.p then return whole, part end
  return use('bucket_ticks').carried(now, whole, part, n, p, rule.n, rule.p)
end

function bucket.describe(cell, ask)
  return current(cell, ask.rule)
end

-- The highest level at which an ask passes. C++ has worked it out for the usual case.
local function highest_level(ask, ahead, n, p)
  local rule = ask.rule
  local spare = rule.size - ahead - ask.cost
  if spare < 0 then return -1, 0 end
  local whole, part = span(spare, n, p)
  if rule.leaky == 0 or ask.max_delay >= NEVER then return whole, part end
  local queue, queue_part = span(ahead, n, p)
  local patience, patience_part = ask.max_delay - queue, 0
  if queue_part > 0 then patience, patience_part = patience - 1, n - queue_part end
  if patience < whole or patience == whole and patience_part < part then return patience, patience_part end
  return whole, part
end

function bucket.passes(cell, ask, ahead)
  local rule = ask.rule
  local whole, part, n, p = current(cell, rule)
  local level, most, most_part = whole - now, ask.most, ask.most_part
  if level < 0 then level, part = 0, 0 end
  if ahead ~= ask.ahead or n ~= rule.n or p ~= rule.p then most, most_part = highest_level(ask, ahead, n, p) end
  if level > most or level == most and part > most_part then return false end
  return true, rule.leaky == 1 and (part > 0 and level + 1 or level)
end

function bucket.remaining(cell, ask)
  local whole, part, n, p = current(cell, ask.rule)
  return ask.rule.size - use('bucket_ticks').in_use(whole, part, n, p)
end

function bucket.commit(cell, ask, cost, no_debt)
  local rule = ask.rule
  local before, part_before = taken_over(cell, rule)
  local whole, part = ask.span, ask.span_part
  if cost ~= ask.cost then whole, part = span(cost, rule.n, rule.p) end
  whole, part = before + whole, part_before + part
  if part >= rule.n then whole, part = whole + 1, part - rule.n end

  local deepest, deepest_part = MAX_DEBT, 0
  if no_debt then
    deepest, deepest_part = span(rule.size, rule.n, rule.p)
    if before > now + deepest or before == now + deepest and part_before > deepest_part then
      deepest, deepest_part = before - now, part_before
    end
  end
  if whole > now + deepest or whole == now + deepest and part > deepest_part then
    whole, part = now + deepest, deepest_part
  end
  cell.whole, cell.part = whole, part
  return now
end

-- `charged_state` is what the charge left, which names its rate.
function bucket.refund(cell, ask, charged, mark, charged_state)
  local rule, charger = ask.rule, {}
  if cell.whole < now and is_settled(cell, rule) then return end
  bucket.load(charger, charged_state)
  cell.whole, cell.part = use('bucket_ticks').refunded(ask, charger, charged, mark, taken_over(cell, rule))
end

return bucket
