-- The twin of warm_up.hpp. Warmth is stored as microseconds and ticks left over, so that it outlives a new rate.

local now, min, max = run.now, math.min, math.max
local exact = use('exact')
local plus, times, divide = exact.plus, exact.times, exact.divide
local less, least, less_or_zero = exact.less, exact.least, exact.less_or_zero
local TAG, LAYOUT = 0xB5, '<BI7I6I4I6'
local MAX_DEBT = 20 * 366 * 86400e6

local warm_up = {}

function warm_up.rule(rule, text)
  local over
  rule.n, rule.interval, rule.flat_price, rule.cold_price, over = struct.unpack('<ddddd', text, rule.rest)
  rule.warm = times(over, rule.n)
end

function warm_up.clear(cell)
  cell.next_free, cell.micros, cell.ticks, cell.grace = 0, 0, 0, 0
end

function warm_up.load(cell, value)
  local tag, rest
  tag, cell.next_free, cell.micros, cell.ticks, cell.grace, rest = struct.unpack(LAYOUT, value)
  return tag == TAG and rest
end

function warm_up.save(cell)
  return struct.pack(LAYOUT, TAG, cell.next_free, cell.micros, cell.ticks, cell.grace)
end

function warm_up.expiry(cell)
  return cell.next_free + cell.grace + cell.micros + 1
end

function warm_up.describe(cell, ask)
  local more_grace = 3 * ask.rule.flat_price - cell.grace
  if more_grace > 0 and cell.grace > 0 then cell.needed_until = warm_up.expiry(cell) + more_grace end
  return cell.next_free, cell.micros, cell.ticks, 0
end

local function sum_of_floors(terms, first, step, divisor)
  local sum = 0
  while terms ~= 0 do
    local rows, offset = divide(first, divisor)
    local rise, slope = divide(step, divisor)
    local triangle = divide(times(terms, less_or_zero(terms, 1)), 2)
    sum = plus(sum, plus(times(rows, terms), times(rise, triangle)))
    terms, first = divide(plus(offset, times(slope, terms)), divisor)
    step, divisor = divisor, slope
  end
  return sum
end

local function sloped_price(rule, height, steps)
  local drop, twice_warm = 2 * rule.interval, times(2, rule.warm)
  local divisor = times(twice_warm, rule.n)
  local function rounded_up_numerator(from)
    local to = less_or_zero(from, drop)
    local slope = times(less_or_zero(from, to), plus(from, to))
    return plus(plus(times(twice_warm, rule.interval), slope), less_or_zero(divisor, 1))
  end
  if steps == 1 then return (divide(rounded_up_numerator(height), divisor)) end

  local whole = least(steps, (divide(height, drop)))
  local below = less_or_zero(height, times(whole, drop))
  local total = sum_of_floors(whole, rounded_up_numerator(plus(below, drop)), times(2 * drop, drop), divisor)
  if steps == whole then return total end
  local last_on_slope = divide(rounded_up_numerator(below), divisor)
  return plus(plus(total, last_on_slope), times(steps - whole - 1, rule.flat_price))
end

-- A price past 2^53 is rounded, and is more than any debt.
local function price(rule, warmth, steps)
  if warmth == 0 and steps == 1 then return rule.cold_price end
  local height = less_or_zero(rule.warm, times(2, warmth))
  return height == 0 and steps * rule.flat_price or exact.rounded(sloped_price(rule, height, steps))
end

local function warmth_of(cell, rule)
  return least(plus(times(cell.micros, rule.n), min(cell.ticks, rule.n - 1)), rule.warm)
end

local function set_warmth(cell, rule, warmth)
  cell.micros, cell.ticks = divide(warmth, rule.n)
  cell.grace, cell.needed_until = 3 * rule.flat_price, nil
end

function warm_up.passes(cell, ask, ahead)
  return ahead == 0 and cell.next_free <= now and ask.cost <= ask.rule.size
end

function warm_up.commit(cell, ask, cost, no_debt)
  if no_debt and cell.next_free > now then return now end
  local rule, start, steps = ask.rule, max(cell.next_free, now), no_debt and 1 or cost
  local warmth = warmth_of(cell, rule)
  if warmth ~= 0 then
    warmth = less_or_zero(warmth, less_or_zero(times(start - cell.next_free, rule.n), 3 * rule.interval))
  end
  cell.next_free = min(start + price(rule, warmth, steps), now + MAX_DEBT)
  set_warmth(cell, rule, least(plus(warmth, times(steps, rule.interval)), rule.warm))
  return cell.next_free
end

function warm_up.refund(cell, ask, _, mark)
  local rule = ask.rule
  local warmth = warmth_of(cell, rule)
  if now < mark then
    if less(warmth, rule.warm) then warmth = less_or_zero(warmth, times(ask.cost, rule.interval)) end
    cell.next_free = cell.next_free - min(price(rule, warmth, ask.cost), mark - now, cell.next_free)
  end
  set_warmth(cell, rule, warmth)
end

return warm_up
