-- Redis's Lua, and what src/redis/script/embed.cmake puts around each file.
std = 'lua51'
max_line_length = 116
read_globals = { 'ARGV', 'KEYS', 'redis', 'struct', 'use' }
globals = { 'run' }
