/* A reviewer's comment on a line, as the agent is told of it. */
#pragma once

#include "common/base/json.h"

/* `comment` is as GitHub or Gitea writes it, in a webhook or a reply. */
void line_comment_write(Buf *out, const json_t *comment);
