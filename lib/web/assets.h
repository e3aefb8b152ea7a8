/*
 * The build embeds each .html, .css and .js file under cmd/, plugins/ and lib/: NAME.EXT becomes a
 * weir_text called weir_asset_NAME_EXT, which its user declares. These are the ones all pages
 * share.
 */
#pragma once

#include "base/text.h"

extern const weir_text weir_asset_charts_js;
extern const weir_text weir_asset_charts_css;
