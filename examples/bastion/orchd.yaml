# If ~/.ssh/config already leads through the bastion, orchd needs neither this file nor ssh_config.
ssh: {config: ssh_config}
