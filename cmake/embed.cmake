# cmake -DFROM=charts.js -DTO=charts.js.c -P embed.cmake
# writes a C file that defines `weir_asset_charts_js`, a weir_text with the bytes of FROM.
get_filename_component(name ${FROM} NAME)
string(MAKE_C_IDENTIFIER weir_asset_${name} symbol)
file(READ ${FROM} hex HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${hex}")
file(WRITE ${TO} "#include \"base/text.h\"
static const char bytes[] = \"${bytes}\";
const weir_text ${symbol} = {bytes, sizeof bytes - 1};
")
