-- The twin of slots.hpp, in a sorted set. Each holder is a member whose score is the end of its lease, negated for
-- a permit, so that a reset can spare those. Changes wait in `cell.changes` until the call ends; 0 is a removal.

local now, abs, min, call = run.now, math.abs, math.min, redis.call
local TAG, LAYOUT = 0xB7, '<Bd'
local NEVER = 2 ^ 61
local SWEPT_AT_ONCE, SECOND = 64, 2 ^ 20
local NOW = ('%d'):format(now)

local slots = { in_pieces = true, leased = true }

function slots.rule() end

-- Most sets are small, and then the last few members tell how many holders there are.
function slots.fetch(cell)
  local last = redis.pcall('ZRANGE', cell.key, '-4', '-1')
  cell.holders = #last < 4 and #last - 1
  return last.err and last or last[#last]
end

local function is_permit(tenant)
  return tenant:byte() == 1
end

function slots.clear(cell)
  cell.changes, cell.latest, cell.gained = cell.changes or {}, cell.latest or 0, 0
  cell.without_tickets, cell.stored = true, nil
  for tenant, ends in pairs(cell.changes) do
    if not is_permit(tenant) then
      cell.changes[tenant] = nil
    elseif cell.head and abs(call('ZSCORE', cell.key, tenant) or 0) > now then
      cell.gained = cell.gained - (ends > 0 and 0 or 1)
    else
      cell.gained = cell.gained + (ends > 0 and 1 or 0)
    end
  end
end

function slots.load(cell, value)
  local tag, rest
  tag, cell.latest, rest = struct.unpack(LAYOUT, value)
  cell.head, cell.changes, cell.gained = value, {}, 0
  return tag == TAG and rest
end

function slots.expiry(cell)
  return cell.latest
end

local function held(cell)
  if cell.head and not cell.stored and cell.holders ~= 0 then
    if cell.without_tickets then
      cell.stored = call('ZCOUNT', cell.key, '-inf', '(-' .. NOW)
    else
      cell.lapsed = call('ZCOUNT', cell.key, '-' .. NOW, NOW)
      cell.stored = (cell.holders or call('ZCARD', cell.key) - 1) - cell.lapsed
    end
  end
  return (cell.stored or 0) + cell.gained
end

local function next_lease_end(cell)
  local soonest, changes = NEVER, 0
  for _, ends in pairs(cell.changes) do
    changes = changes + 1
    if ends > 0 then soonest = min(soonest, ends) end
  end
  local function look(command, from, to)
    local found = call(command, cell.key, from, to, 'WITHSCORES', 'LIMIT', '0', ('%d'):format(changes + 1))
    for at = 1, #found, 2 do
      if not cell.changes[found[at]] then return min(soonest, abs(found[at + 1])) end
    end
    return soonest
  end
  if cell.head then soonest = look('ZREVRANGEBYSCORE', '(-' .. NOW, '-inf') end
  if cell.head and not cell.without_tickets then soonest = look('ZRANGEBYSCORE', '(' .. NOW, '(inf') end
  return soonest
end

function slots.passes(cell, ask, ahead)
  return held(cell) + ahead < ask.rule.size
end

function slots.describe(cell, ask, ahead)
  return held(cell), slots.passes(cell, ask, ahead) and now + 1 or next_lease_end(cell), 0, 0
end

-- When the tenant's lease ends, if it has one.
function slots.lease_of(cell, tenant)
  local ends = cell.changes[tenant]
  if not ends and cell.head and (is_permit(tenant) or not cell.without_tickets) then
    ends = abs(call('ZSCORE', cell.key, tenant) or 0)
  end
  return ends and ends > now and ends
end

-- Makes the tenant's lease end at `ends`, or removes it if that has come. `old` is from lease_of().
function slots.set_lease(cell, tenant, old, ends)
  ends = ends > now and min(ends, NEVER) or 0
  cell.changes[tenant], cell.dirty = ends, true
  cell.gained = cell.gained + (ends > 0 and 1 or 0) - (old and 1 or 0)
  -- Later than need be, by up to a quarter of the lease, so that the head and the TTL seldom change.
  local spare = (ends - now) / 4
  if ends > cell.latest then cell.latest = ends - ends % SECOND + SECOND + (spare - spare % SECOND) end
end

function slots.write(cell, trailer, ttl, later)
  local head = struct.pack(LAYOUT, TAG, cell.latest) .. trailer
  local added, removed = { 'ZADD', cell.key }, { 'ZREM', cell.key }
  local function add(score, member)
    added[#added + 1] = score
    added[#added + 1] = member
  end
  if (cell.lapsed or 0) > 0 then
    for _, tenant in ipairs(call('ZRANGEBYSCORE', cell.key, '-' .. NOW, NOW, 'LIMIT', 0, SWEPT_AT_ONCE)) do
      cell.changes[tenant] = cell.changes[tenant] or 0
    end
  end
  for tenant, ends in pairs(cell.changes) do
    if ends == 0 then
      removed[#removed + 1] = tenant
    else
      add(('%d'):format(is_permit(tenant) and -ends or ends), tenant)
    end
  end
  if head ~= cell.head then
    add('inf', head)
    removed[#removed + 1] = cell.head
  end

  if #added > 2 then call(unpack(added)) end
  if head ~= cell.head then call('EXPIRE', cell.key, ttl) end
  if cell.head and cell.without_tickets then
    later[#later + 1] = { 'ZREMRANGEBYSCORE', cell.key, '0', '(inf' }
    if #added > 2 then later[#later + 1] = added end
  end
  if #removed > 2 then later[#later + 1] = removed end
end

return slots
