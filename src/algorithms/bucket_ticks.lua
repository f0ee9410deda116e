-- The parts of bucket.lua that count in ticks: refunds, and changes of rate, for which see memory/carry.hpp.

local now, min, max, unpack_at, exact = run.now, math.min, math.max, struct.unpack, use('exact')
local MAX_DEBT = 20 * 366 * 86400e6

local function ticks_after(time, whole, part, n)
  return whole < time and 0 or exact.plus(exact.times(whole - time, n), part)
end

-- The state at the rate (to_n, to_p) that has as many permits in use at `time`.
local function carried(time, whole, part, n, p, to_n, to_p)
  local permits, fraction = exact.divide(ticks_after(time, whole, part, n), p)
  local deepest = exact.times(MAX_DEBT, to_n)
  permits = exact.least(permits, (exact.divide(deepest, to_p)))
  local ticks = exact.plus(exact.times(permits, to_p), exact.divide_up(exact.times(fraction, to_p), p))
  local length, left_over = exact.divide(exact.least(ticks, deepest), to_n)
  return time + length, left_over
end

-- Brings the stored state through the rule's RateHistory.
local function carried_forward(cell, rule)
  local whole, part, n, p, written = cell.whole, cell.part, cell.n, cell.p, cell.written
  local function change(time, to_n, to_p)
    time = min(time, now)
    if whole < time or whole == time and part == 0 then
      whole, part = 0, 0
    else
      whole, part = carried(time, whole, part, n, p, to_n, to_p)
    end
    n, p, written = to_n, to_p, time
  end

  local since, changes, at = unpack_at('<dI4', rule.text, rule.history)
  for _ = 1, changes do
    local time, from_n, from_p, to_n, to_p
    time, from_n, from_p, to_n, to_p, at = unpack_at('<ddddd', rule.text, at)
    if written <= time and n == from_n and p == from_p then change(time, to_n, to_p) end
  end
  local known = rule.has_rate == 0 or n == rule.n and p == rule.p
  for rate = at, #rule.text, 16 do
    local its_n, its_p = unpack_at('<dd', rule.text, rate)
    known = known or n == its_n and p == its_p
  end
  if not known then change(max(since, written), rule.n, rule.p) end
  if whole > cell.whole then cell.needed_until = max(cell.needed_until or 0, whole + 1) end
  return whole, part, n, p
end

local function in_use(whole, part, n, p)
  return exact.rounded(exact.divide_up(ticks_after(now, whole, part, n), p))
end

-- The state less the ask's cost, but by no more than the part of the charge that neither rate has refilled since.
local function refunded(ask, charger, charged, mark, whole, part)
  local n, p, elapsed = ask.rule.n, ask.rule.p, max(now - mark, 0)
  if charger.n ~= n or charger.p ~= p then
    local length, left_over = carried(0, elapsed, 0, charger.n, charger.p, n, p)
    elapsed = max(elapsed, left_over > 0 and length + 1 or length)
  end
  local unrefilled = exact.less_or_zero(exact.times(charged, p), exact.times(elapsed, n))
  local amount = exact.least(exact.times(ask.cost, p), unrefilled)
  local length, left_over = exact.divide(exact.less_or_zero(ticks_after(now, whole, part, n), amount), n)
  return now + length, left_over
end

return { carried = carried, carried_forward = carried_forward, in_use = in_use, refunded = refunded }
