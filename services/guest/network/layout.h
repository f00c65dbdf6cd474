/*
 * A sandbox has only a loopback device, and a default route into it. So all that is sent outward
 * comes straight back, to an address that is not the sandbox's own and that the kernel therefore
 * neither answers nor refuses. The guest answers in its place, and passes each TCP connection on
 * to the driver. Nothing else goes anywhere.
 *
 * Names are given addresses of their own by a resolver that asks nobody, so that the driver can be
 * told the name that a connection is for. All of these are in host byte order.
 */
#pragma once

#define OWN_ADDRESS 0xc6120001U   /* Outward connections come from 198.18.0.1. */
#define NAMES_NETWORK 0xc6130000U /* This is 198.19.0.0/16. */
#define PORTS_NETWORK 0x7f010000U /* In 127.1.0.0/16, an address stands for a port. */
#define NETWORK_MASK 0xffff0000U

/* These two have listeners for every address. All other ports are diverted to the third. */
#define HTTP_PORT 80
#define HTTPS_PORT 443
#define DIVERTED_PORT 1
#define DNS_PORT 53
