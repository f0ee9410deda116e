-- The steps that charge and leave something to finish: Take, and a Decide with slots, receipts or records.

local now, pack, deciding = run.now, struct.pack, use('deciding')
local cells, asks = deciding.cells, deciding.asks
local PEEK, CHARGE = 1, 2
local SPOILED, REFUSED, PASSED, RECALLED = '\1', '\0\0\0', '\0\0\1', '\0\1'
local MEMO_LIFE = 60e6

-- Gives a receipt, after its length.
local function charge(cell, ask, cost, no_debt)
  local save = cell.form.save
  local before = save and save(cell) or ''
  local mark = cell.form.commit(cell, ask, cost, no_debt)
  local receipt = pack('<I7I7B', cell.generation or 0, mark, #before) .. before .. (save and save(cell) or '')
  cell.dirty = true
  return string.char(#receipt) .. receipt
end

local function grant(wants, tenant, go_at, no_debt)
  local receipts = ''
  for index = 1, wants do
    local cell, ask = cells[index], asks[index]
    if cell.form.leased then
      cell.form.set_lease(cell, tenant, false, go_at + ask.life)
      receipts = receipts .. '\0'
    else
      receipts = receipts .. charge(cell, ask, ask.cost, no_debt)
    end
  end
  return receipts
end

local function recall(wants, memo)
  local readings = deciding.readings()
  for index = 1, wants do
    if deciding.calls[index] ~= '' then use('queue').leave(cells[index]) end
  end
  return RECALLED .. pack('<I4', #memo.body) .. memo.body .. readings
end

-- `wants` is how many there are in hand, or false if one is spoiled.
local function decide(action, wants, text, at)
  local into_debt, least_delay, tenant, memo_key, memo_text, ticket_key, life, shortest_life, ticket_text, rest =
    struct.unpack('<Bdc13hI4c0hddI4c0', text, at)
  local memo = memo_key ~= 0 and use('records').memo(memo_key)
  local ticket = ticket_key ~= 0 and use('records').ticket(ticket_key)
  if not wants or memo_key ~= 0 and not memo or ticket_key ~= 0 and not ticket then return SPOILED, rest end
  if memo and memo.ends > now then return recall(wants, memo), rest end

  local before, delay = deciding.readings(), action == CHARGE and 0 or deciding.weigh()
  if not delay or action == PEEK then return (delay and PASSED or REFUSED) .. before, rest end
  local go_at = now + math.max(delay, least_delay)
  local receipts = grant(wants, tenant, go_at, action == CHARGE and into_debt == 0)
  if memo then memo.ends, memo.body, memo.dirty = now + MEMO_LIFE, pack('<d', go_at) .. memo_text, true end
  if ticket then
    local times = pack('<ddd', go_at + shortest_life, life, shortest_life)
    ticket.body = times .. pack('<I4', #ticket_text) .. ticket_text .. receipts
    ticket.ends, ticket.dirty, ticket.deleted = go_at + life, true, false
  end
  return PASSED .. before .. receipts, rest
end

local function take(text, at)
  local key, ask_number, most, rest = struct.unpack('<hHd', text, at)
  if not deciding.want(1, key, ask_number, '') then return SPOILED, rest end
  local cell, ask, before = cells[1], asks[1], '\0' .. deciding.readings()
  local taken = cell.paused_until and 0 or math.min(most, cell.form.remaining(cell, ask) - deciding.aheads[1])
  if taken < ask.cost then return before .. pack('<dB', 0, 0), rest end
  return before .. pack('<d', taken) .. charge(cell, ask, taken), rest
end

return { decide = decide, take = take }
