-- Where each call starts. Nothing is written until everything is decided, since Redis has no rollback.
--
--   KEYS     those that hold strings, then the rest
--   ARGV[1]  a header, the asks (see manifest.cpp), and the plain decisions
--   ARGV[2]  every other step (see step_codec.cpp)
--   ARGV[3]  this node's id, and the stem of every node's channel
--   ARGV[4…] rules, each window's followed by its grid
--   reply    whether the call ran, the time, and the result of each plain decision and step
--
-- A plain decision is on buckets alone, with nothing to record. In bytes, it is how often to repeat it (0 to peek),
-- how many wants it has, and each one's key and ask. Most traffic is plain, so the loop below does it without
-- loading a module, as long as each key holds only a state at its rule's own rate. Its result is those values.

local call, byte, pack, unpack_at = redis.call, string.byte, struct.pack, struct.unpack
local ASK_SIZE, BUCKET_SIZE, BUCKET = 93, 27, '<c10I7I3I7'
local UNREADABLE, UNUSED = '', '\2'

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
  run = run or { now = now, values = values or {}, ttls = ttls, strings = strings, ttl_for = ttl_for,
                 asks_from = asks_from, ask_size = ASK_SIZE }
  return use(name)
end

local sums, levels, parts = {}, { 0 }, { 0 }
local at, last = plain_from, #packed
while at < last do
  local repeats, wants = byte(packed, at, at + 1)
  local passed = repeats
  for want = 1, wants do
    local key, ask = byte(packed, at + 2 * want, at + 2 * want + 1)
    local sum = sums[ask]
    if not sum then
      -- The highest level that passes and what a pass adds, in two parts each; and last, the rate as stored.
      local most, most_part, span, span_part, n, settled_after, rate =
        unpack_at('<ddddddc10', packed, asks_from + ask * ASK_SIZE)
      sum = { most, most_part, span, span_part, n, settled_after, rate }
      sums[ask] = sum
    end

    local value, level, part = values[key], 0, 0
    if value then
      local rate, whole, its_part, written
      if #value == BUCKET_SIZE then rate, whole, its_part, written = unpack_at(BUCKET, value) end
      if rate ~= sum[7] or written <= sum[6] then
        passed = nil
        break
      end
      if whole >= now then level, part = whole - now, its_part end
    end
    reply[replies + want], levels[want], parts[want] = value or UNUSED, level, part

    local most, fitting = sum[1], 0
    while fitting < passed and (level < most or level == most and part <= sum[2]) do
      level, part, fitting = level + sum[3], part + sum[4], fitting + 1
      if part >= sum[5] then level, part = level + 1, part - sum[5] end
    end
    passed = fitting
  end

  if passed then
    replies = replies + wants
    for want = 1, passed > 0 and wants or 0 do
      local key, ask = byte(packed, at + 2 * want, at + 2 * want + 1)
      local sum = sums[ask]
      local ticks = parts[want] + passed * sum[4]
      local part = ticks % sum[5]
      local level = levels[want] + passed * sum[3] + (ticks - part) / sum[5]
      values[key], ttls[key] = pack(BUCKET, sum[7], now + level, part, now), ttl_for(level)
    end
  else
    replies = replies + 1
    reply[replies] = modules('deciding').plainly(packed, at)
  end
  at = at + 2 + 2 * wants
end
if ARGV[2] ~= '' then
  replies = replies + 1
  reply[replies] = modules('steps')(ARGV[2], last < plain_from)
end

if run then use('cells').prepare() end
for key = 1, strings do
  local ttl = ttls[key]
  if ttl then call('SETEX', keys[key], ttl, values[key]) end
end
if run then use('cells').write() end
return table.concat(reply, '', 1, replies)
