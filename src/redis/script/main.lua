-- Where each call starts. Nothing is written until everything is decided, since Redis has no rollback.
--
--   KEYS     those that hold strings, then the rest
--   ARGV[1]  a header, the asks (see manifest.cpp), and the plain decisions
--   ARGV[2]  every other step (see step_codec.cpp)
--   ARGV[3]  this node's id, and the stem of every node's channel
--   ARGV[4…] rules, each window's followed by its grid
--   reply    whether the call ran, the time, and the result of each plain decision and step
--
-- A plain decision has no slot or warm-up, and nothing to record. In bytes, it is how often to repeat it (0 to
-- peek), its mode, how many wants it has, and each one's key and ask. Most traffic is plain, so the loop below does
-- it without cells, and buckets without loading a module, as long as each key holds only a state at its rule's own
-- rate. Its result is what the keys held, and then their new strings if it passed and wants receipts.

local call, byte, pack, unpack_at = redis.call, string.byte, struct.pack, struct.unpack
local ASK_SIZE, BUCKET_SIZE, BUCKET = 93, 27, '<c10I7I3I7'
local UNREADABLE, UNUSED = '', '\2'
local WITH_RECEIPTS, CHARGE = 1, 2 -- modes
local MAX_DEBT = 20 * 366 * 86400e6

local keys, packed = KEYS, ARGV[1]
local now, earliest, latest, extra_life, strings, plain_from, asks_from = unpack_at('<ddddHI4', packed)
if now < 0 then
  local time = call('TIME')
  now = time[1] * 1e6 + time[2]
end
if now < earliest or now > latest then return pack('<Bd', 0, now) end

local values
if strings == 1 then
  local value = redis.pcall('GET', keys[1])
  if value and value.err then
    if not value.err:find('WRONGTYPE') then return value end
    value = UNREADABLE
  end
  values = { value }
elseif strings > 1 then
  values = call('MGET', unpack(keys, 1, strings))
  -- MGET takes a key of another type for a missing one.
  local missing, count = {}, 0
  for key = 1, strings do
    if not values[key] then
      count = count + 1
      missing[count] = keys[key]
    end
  end
  if count > 0 and call('EXISTS', unpack(missing)) > 0 then
    for key = 1, strings do
      values[key] = values[key] or call('EXISTS', keys[key]) == 1 and UNREADABLE
    end
  end
else
  values = {}
end

-- Whole seconds, so that few need formatting. The margin covers Redis's rounding to milliseconds.
local ttl_texts = {}
local function ttl_for(life)
  life = life + extra_life + 1002000
  life = life - life % 1e6
  local text = ttl_texts[life]
  if not text then
    text = ('%d'):format(life / 1e6)
    ttl_texts[life] = text
  end
  return text
end

local reply, replies, ttls = { pack('<Bd', 1, now), UNUSED }, 1, {}
local function modules(name)
  run = run or { now = now, values = values, ttls = ttls, strings = strings, ttl_for = ttl_for,
                 asks_from = asks_from, ask_size = ASK_SIZE }
  return use(name)
end

local sums, levels, parts = {}, { 0 }, { 0 }
local at, last = plain_from, #packed
while at < last do
  local repeats, mode, wants = byte(packed, at, at + 2)
  local passed, must_write = repeats, false
  for want = 1, wants do
    local key, ask = byte(packed, at + 2 * want + 1, at + 2 * want + 2)
    local sum = sums[ask]
    if not sum then
      -- The highest level that passes and what a pass adds, in two parts each; and last, the rate as stored.
      -- For other algorithms `n` is 0 or less, and says which module has them.
      local most, most_part, span, span_part, n, settled_after, rate =
        unpack_at('<ddddddc10', packed, asks_from + ask * ASK_SIZE)
      local module = n <= 0 and modules(n == 0 and 'plain_windows' or 'plain_log')
      sum = { most, most_part, span, span_part, n, settled_after, rate, module }
      sums[ask] = sum
    end

    local value, stale
    if sum[8] then
      passed, value, stale = sum[8].fitting(want, key, sum, passed, repeats)
      if not passed then break end
      must_write = must_write or stale
    else
      local level, part = 0, 0
      value = values[key]
      if value then
        local rate, whole, its_part, written
        if #value == BUCKET_SIZE then rate, whole, its_part, written = unpack_at(BUCKET, value) end
        if rate ~= sum[7] or written <= sum[6] then
          passed = nil
          break
        end
        if whole >= now then level, part = whole - now, its_part end
      end
      levels[want], parts[want] = level, part

      local most, fitting = sum[1], 0
      while fitting < passed and (level < most or level == most and part <= sum[2]) do
        level, part, fitting = level + sum[3], part + sum[4], fitting + 1
        if part >= sum[5] then level, part = level + 1, part - sum[5] end
      end
      passed = fitting
    end
    reply[replies + want] = value or UNUSED
  end
  if passed and mode == CHARGE then passed = repeats end

  if passed and (passed > 0 or not must_write) then
    replies = replies + wants
    for want = 1, passed > 0 and wants or 0 do
      local key, ask = byte(packed, at + 2 * want + 1, at + 2 * want + 2)
      local sum = sums[ask]
      local value, ends
      if sum[8] then
        key, ends, value = sum[8].charge(want, key, sum, passed)
      else
        local ticks = parts[want] + passed * sum[4]
        local part = ticks % sum[5]
        ends = now + levels[want] + passed * sum[3] + (ticks - part) / sum[5]
        if ends >= now + MAX_DEBT then ends, part = now + MAX_DEBT, 0 end
        value = pack(BUCKET, sum[7], ends, part, now)
      end
      values[key], ttls[key] = value, ttl_for(ends - now)
      if mode == WITH_RECEIPTS and key <= strings then replies, reply[replies + 1] = replies + 1, value end
    end
  else
    replies = replies + 1
    reply[replies] = modules('deciding').plainly(packed, at)
  end
  at = at + 3 + 2 * wants
end
if ARGV[2] ~= '' then
  replies = replies + 1
  reply[replies] = modules('steps')(ARGV[2], last < plain_from)
end

local cells = run and run.has_cells and use('cells')
if cells then cells.prepare() end
for key = 1, strings do
  local ttl = ttls[key]
  if ttl then call('SETEX', keys[key], ttl, values[key]) end
end
if run and run.write_logs then run.write_logs() end
if cells then cells.write() end
if run and run.has_messages then use('queue').publish() end
return table.concat(reply, '', 1, replies)
