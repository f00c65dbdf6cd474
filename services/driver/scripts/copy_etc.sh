#!/bin/bash
# copy_etc.sh FOLDER runs on the host. It copies to FOLDER/etc what the host's programs need of
# /etc, and nothing that may hold a credential. It writes over what is there, since the sandboxes of
# an earlier driver may be using it.
shopt -s nullglob
umask 022
to=$1
cd /

# These have no place for a credential.
harmless=(
    etc/{os-release,lsb-release,debian_version,ld.so.conf*,locale.alias,inputrc,terminfo}
    etc/{protocols,services,rpc,netconfig,gai.conf,mime.types,magic,magic.mime,papersize}
    etc/{ssl/openssl.cnf,ssl/certs/*.[0-9],gnutls/config,crypto-policies/back-ends}
    etc/{fonts,X11/rgb.txt,glvnd,vulkan,ghostscript,ImageMagick-*,matplotlibrc}
    etc/{groff,manpath.config,xml,sgml,python3*,perl/XML,ocamlfind.conf,dotnet/install_location*}
    etc/{java,java-*-openjdk,maven/m2.conf,maven/logging,R/Makeconf,R/ldpaths,R/Renviron,mono/config}
)
# People put passwords into these, so they are copied only while they are as Debian shipped them.
editable=(
    etc/{maven/settings.xml,java-*-openjdk/net.properties,R/repositories,R/Renviron.site}
    etc/{R/Rprofile.site,luarocks/*.lua,mono/*/machine.config,gdb/gdbinit,vim/vimrc}
    etc/{firefox*/*.js,libreoffice/sofficerc,sbcl.rc}
)

{
    find -L "${harmless[@]}" -type f -perm -o=r ! -name '*.password' ! -name net.properties
    md5sum "${editable[@]}" | sed -E 's|(\S+)  (.*)| /\2 \1|' |
        grep -xFf - var/lib/dpkg/status | sed -E 's| /(\S+) .*|\1|'
} | xargs -rd '\n' cp -L --parents --remove-destination --preserve=mode --target-directory "$to"

# Debian's PHP has even its core in extensions. Of its settings, only the loading of those is kept.
for folder in etc/php/*/cli/conf.d; do
    mkdir -p "$to/$folder"
    grep -hE '^(zend_)?extension *=' /dev/null "$folder"/*.ini >"$to/$folder/extensions.ini"
done

cd "$to/etc" || exit
ln -sfn /usr/share/zoneinfo/Etc/UTC localtime
ln -sfn /proc/self/mounts mtab
policies=({chromium,opt/chrome,opt/chrome_for_testing}/policies/managed)
mkdir -p chromium.d "${policies[@]}"
for folder in "${policies[@]}"; do
    ln -sf /etc/ssl/certs/chromium.json "$folder/"
done
