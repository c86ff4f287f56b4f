timeServers: [ntp.example.com]
