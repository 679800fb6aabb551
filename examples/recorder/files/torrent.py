"""Seeds www/ as a torrent, or fetches it from the host in argv, over uTP if argv says so."""
import sys
import tempfile
import time

import libtorrent

utp = "utp" in sys.argv
files = libtorrent.file_storage()
libtorrent.add_files(files, "www")
description = libtorrent.create_torrent(files, 16384)
libtorrent.set_piece_hashes(description, ".")
session = libtorrent.session({
    "listen_interfaces": "0.0.0.0:6881", "enable_dht": False, "enable_lsd": False, "enable_upnp": False,
    "enable_natpmp": False, "enable_outgoing_utp": utp, "out_enc_policy": 2,  # in the clear
})
seeding = len(sys.argv) == 1
torrent = session.add_torrent({
    "ti": libtorrent.torrent_info(description.generate()), "flags": 0,
    "save_path": "." if seeding else tempfile.mkdtemp(dir="."),
})
if not seeding:
    torrent.connect_peer((sys.argv[1], 6882 if utp else 6881))
time.sleep(3600 if seeding else 2)
