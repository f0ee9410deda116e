-- Where each call starts. Nothing is written until everything is decided, since Redis has no rollback.
--
--   KEYS     those that hold strings, then the rest
--   ARGV[1]  a header, the asks (see manifest.cpp), and the plain decisions: a key, a count and an ask, a byte each
--   ARGV[2]  every other step (see step_codec.cpp)
--   ARGV[3]  this node's id, and the stem of every node's channel
--   ARGV[4…] rules, each window's followed by its grid
--   reply    whether the call ran, the time, and the result of each plain decision and step
--
-- A plain decision is on one bucket, with nothing to record. Most traffic is that, so the loop below does it
-- without loading a module or making a table, if the key holds only a state at the rule's own rate.

local call, byte, pack, unpack_at = redis.call, string.byte, struct.pack, struct.unpack
local ASK_SIZE, BUCKET_SIZE = 93, 27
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
local function steps()
  run = run or { now = now, values = values or {}, ttls = ttls, strings = strings, ttl_for = ttl_for,
                 asks_from = asks_from, ask_size = ASK_SIZE }
  return use('steps')
end

local last_ask, most, most_part, span, span_part, n, settled_after, rate
for at = plain_from, #packed, 3 do
  local key, count, ask = byte(packed, at, at + 2)
  if ask ~= last_ask then
    last_ask = ask
    most, most_part, span, span_part, n, settled_after, rate =
      unpack_at('<ddddddc10', packed, asks_from + ask * ASK_SIZE)
  end
  local value, level, part = values[key], 0, 0
  if value then
    level = nil
    if #value == BUCKET_SIZE then
      local its_rate, whole, its_part, written = unpack_at('<c10I7I3I7', value)
      if its_rate == rate and written > settled_after then
        level, part = whole - now, its_part
        if level < 0 then level, part = 0, 0 end
      end
    end
  end

  replies = replies + 1
  if level then
    reply[replies] = value or UNUSED
    local left = count
    while left > 0 and (level < most or level == most and part <= most_part) do
      level, part, left = level + span, part + span_part, left - 1
      if part >= n then level, part = level + 1, part - n end
    end
    if left < count then
      values[key], ttls[key] = pack('<c10I7I3I7', rate, now + level, part, now), ttl_for(level)
    end
  else
    reply[replies] = steps().decide_plainly(key, count, ask)
  end
end
if ARGV[2] ~= '' then reply[replies + 1] = steps().run(ARGV[2]) end

if run then use('cells').prepare() end
for key = 1, strings do
  local ttl = ttls[key]
  if ttl then call('SETEX', keys[key], ttl, values[key]) end
end
if run then use('cells').write() end
return table.concat(reply)
