#include "services/guest/network/divert.h"

#include "services/guest/network/layout.h"

#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <string.h>

#define BATCH_PACKETS 64

/* Afresh, since the kernel leaves the sum unfinished on a loopback device. */
static uint16_t checksum(const struct iphdr *ip, const unsigned char *segment, size_t len) {
    uint64_t sum = (uint64_t)ip->saddr + ip->daddr + htons(IPPROTO_TCP) + htons((uint16_t)len);
    size_t at = 0;
    for (uint32_t word; at + sizeof word <= len; at += sizeof word) {
        memcpy(&word, segment + at, sizeof word);
        sum += word;
    }
    uint32_t last = 0;
    memcpy(&last, segment + at, len - at);
    for (sum += last; sum > UINT16_MAX;) {
        sum = (sum & UINT16_MAX) + (sum >> 16);
    }
    return (uint16_t)~sum;
}

/* Rewrites an IPv4 packet of either direction in place. False if it is none of those. */
static bool divert_packet(unsigned char *packet, size_t len) {
    struct iphdr ip = {0};
    struct tcphdr tcp;
    memcpy(&ip, packet, min_size(len, sizeof ip));
    size_t offset = ip.ihl * sizeof(uint32_t);
    if (offset < sizeof ip || len < offset + sizeof tcp) {
        return false;
    }
    memcpy(&tcp, packet + offset, sizeof tcp);
    uint32_t source = ntohl(ip.saddr);
    ip.saddr = ip.daddr;
    if (source == OWN_ADDRESS) {
        ip.daddr = htonl(PORTS_NETWORK | ntohs(tcp.dest));
        tcp.dest = htons(DIVERTED_PORT);
    } else if ((source & NETWORK_MASK) == PORTS_NETWORK && ntohs(tcp.source) == DIVERTED_PORT) {
        ip.daddr = htonl(OWN_ADDRESS);
        tcp.source = htons((uint16_t)source);
    } else {
        return false;
    }
    tcp.check = 0;
    memcpy(packet, &ip, sizeof ip);
    memcpy(packet + offset, &tcp, sizeof tcp);
    tcp.check = checksum(&ip, packet + offset, len - offset);
    memcpy(packet + offset, &tcp, sizeof tcp);
    return true;
}

void divert_waiting(int fd) {
    static unsigned char packet[IP_MAXPACKET];
    ssize_t len = 0;
    for (int i = 0; i < BATCH_PACKETS && (len = recv(fd, packet, sizeof packet, 0)) > 0; i++) {
        if (divert_packet(packet, (size_t)len)) {
            struct sockaddr_in to = {AF_INET};
            memcpy(&to.sin_addr, packet + offsetof(struct iphdr, daddr), sizeof to.sin_addr);
            sendto(fd, packet, (size_t)len, 0, (struct sockaddr *)&to, sizeof to);
        }
    }
}
