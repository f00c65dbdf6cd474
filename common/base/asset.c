#include "common/base/asset.h"

Slice asset_get(const Assets *assets, const char *name) {
    for (size_t i = 0;; i++) {
        REQUIRE(i < assets->count);
        if (text_equal(assets->items[i].name, name)) {
            return assets->items[i].content;
        }
    }
}
