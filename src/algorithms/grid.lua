-- The twin of grid.hpp. C++ knows the calendar: it sends either one boundary of a regular grid, or every boundary
-- that this call can need.

local now = run.now

local function first_boundary_after(time, period, grid)
  local regular, boundary, at = struct.unpack('<Bd', grid)
  if regular == 1 then return time - (time - boundary) % period + period end
  while boundary <= time do
    boundary, at = struct.unpack('<d', grid, at)
  end
  return boundary
end

-- The end of the window that follows one which ended at `last_end`.
return function(rule, last_end)
  local grid = ARGV[rule.argument + 1]
  rule.next_end = rule.next_end or first_boundary_after(now, rule.period, grid)
  if last_end > 0 and rule.next_end - last_end < math.floor(rule.period / 2) then
    return first_boundary_after(rule.next_end, rule.period, grid)
  end
  return rule.next_end
end
