/* Prints the table of settings as JSON. */
#include "services/shared/settings.h"

#include "common/base/json.h"

int main(void) {
    OWNED(json_t) rows = json_array();
    for (const ConfigVar *var = SETTINGS; var < SETTINGS + SETTINGS_COUNT; var++) {
        json_t *row = json_pack("{ss ss ss* ss* ss* sb si}", "name", var->name, "help", var->help,
                                "section", var->section, "fallback", var->fallback, "choices",
                                var->choices, "secret", var->secret, "readers", var->readers);
        if (var->type == CONFIG_INT) {
            json_object_set_new(row, "range", json_pack("[II]", var->min, var->max));
        }
        json_array_append_new(rows, row);
    }
    return json_dumpf(rows, stdout, 0) != 0;
}
