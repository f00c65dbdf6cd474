/* The web app's pages and files, from share/outboard/web beside this program's folder. */
#pragma once

#include "services/gateway/http/call.h"

bool web_is_built(Call *call);
