#include "tests/system/support/command.h"

Ran command_try(Strings env, const char *args) {
    SCOPED(Buf) line = {0};
    Strings all = stack_env(env);
    EACH (variable, all) {
        buf_printf(&line, "%s ", *variable);
    }
    return sh_try(fmt("%s %s %s", buf_text(&line), program("outboard"), args));
}

const char *command_says(int status, const char *args) {
    Ran ran = command_try(NOTHING, args);
    cr_expect(ran.status == status, "outboard %s exited with %d: %s", args, ran.status, ran.out);
    return ran.out;
}
