-- For wrk: the crowd of examples/flash_sale.py. No buyer comes twice, and one request in eleven is a bot's.
-- luacheck: globals request
local number = 20  -- those before are the bots' own

function request()
  number = number + 1
  local user, address, item = number, number, math.random() ^ 3
  if number % 11 == 0 then
    local bot = number / 11 % 20
    if bot % 2 == 1 then user = bot else address = bot end
    item = math.random()
  end
  return string.format('POST /buy/%d HTTP/1.1\r\nHost: shop\r\nContent-Length: 0\r\nX-User-Id: %d\r\n'
    .. 'X-Forwarded-For: %d.%d.%d.%d\r\n\r\n', item * 1000, user,
    10 + address / 2 ^ 24, address / 2 ^ 16 % 256, address / 2 ^ 8 % 256, address % 256)
end
