network: {linkIdentity: busPath}
